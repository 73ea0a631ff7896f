# Turns settings (a manifest's keys, plus `packages`, `zoneinfo` and, in a
# profile, `setuidWrappers`) into a manifest. Builtins only.
let
  inherit (builtins)
    any
    attrNames
    attrValues
    concatMap
    elem
    filter
    genericClosure
    isAttrs
    isList
    isPath
    listToAttrs
    mapAttrs
    ;

  # The choice that nixpkgs makes for PATH: an output that was asked for by
  # name, else bin, else out.
  binOutput =
    package: if package.outputSpecified or false then package else package.bin or package.out or package;

  folders = concatMap (package: [
    "${binOutput package}/bin"
    "${binOutput package}/sbin"
  ]);

  # Drops what is unset. An empty `context` or `network` means something, and an empty
  # `commands` is for hermex to refuse: without the key, any program may start.
  prune =
    table:
    let
      pruned = mapAttrs (_: v: if isAttrs v && !(v ? outPath) then prune v else v) table;
      isUnset =
        key:
        elem pruned.${key} [
          null
          [ ]
          { }
        ]
        && !(key == "context" && table.context == { })
        && !(elem key [ "commands" "network" ] && table.${key} == [ ]);
    in
    removeAttrs pruned (filter isUnset (attrNames pruned));

  # Of `profiles`, the one called `name` and all that `next` leads to. A name that
  # is not among them, or a profile's own in its `use`, is a built-in profile.
  follow =
    next: profiles: name:
    let
      declared = names: map (key: { inherit key; }) (filter (key: profiles ? ${key}) names);
      closure = genericClosure {
        startSet = declared [ name ];
        operator = { key }: declared (next profiles.${key});
      };
    in
    listToAttrs (
      map (
        { key }:
        {
          name = key;
          value = profiles.${key};
        }
      ) closure
    );

  # The profiles whose keys apply under `name`.
  reached = follow (table: table.use or [ ]);

  # The profiles that a launch under `name` reads, which include those of its secrets' commands.
  needed = follow (table: table.use or [ ] ++ concatMap commandProfile (sources table));

  sources = table: attrValues (table.secrets or { });
  commandProfile =
    source:
    if source.command or null == null then
      [ ]
    else if source.profile or null == null then
      [ "keyring" ]
    else
      [ source.profile ];

  # The library's settings have no types, and rendering a path literal copies its file into the store.
  refusePathLiterals =
    table:
    let
      hasPath = value: if isList value then any isPath value else isPath value;
      # Not stdin_file, whose path literals are released, and may name input that is no secret.
      files = [ table.env_file or null ] ++ concatMap (source: [
        source
        source.file or null
        source.env_file or null
      ]) (sources table);
    in
    if any hasPath files then
      throw "hermex: a path literal in secrets or env_file would be copied into the Nix store; write it as a string"
    else
      table;

  # A secret with no source stays, so that hermex refuses it and nothing starts without it.
  keptSecrets =
    table:
    if sources table == [ ] then
      { }
    else
      { secrets = mapAttrs (_: source: if isAttrs source then prune source else source) table.secrets; };

  withPath =
    first: table:
    prune (
      removeAttrs (refusePathLiterals table) [ "packages" ]
      // {
        path = first ++ table.path or [ ] ++ folders (table.packages or [ ]);
      }
    )
    // keptSecrets table;

  # nixpkgs' glibc finds a time zone by its name only through TZDIR.
  withZones =
    zoneinfo: used: table:
    let
      decided = any (other: other ? set.TZDIR || elem "TZDIR" (taken other ++ other.deny or [ ])) used;
      taken = other: other.allow or [ ] ++ other.need or [ ];
    in
    if decided || zoneinfo == null then
      table
    else if table.set.TZ or "UTC" != "UTC" then
      table // { set = table.set // { TZDIR = zoneinfo; }; }
    else if elem "TZ" (taken table) then
      table // { allow = table.allow or [ ] ++ [ "TZDIR" ]; }
    else
      table;

  # A profile's path goes in front of those that it uses, so it has to repeat
  # their setuid folder to keep that one first.
  profile =
    zoneinfo: profiles: name: table:
    let
      used = attrValues (reached profiles name);
      setuid = any (other: other.setuidWrappers or false) used;
    in
    withPath (if setuid then [ "/run/wrappers/bin" ] else [ ]) (
      withZones zoneinfo used (removeAttrs table [ "setuidWrappers" ])
    );
in
{
  inherit binOutput needed reached;

  toText =
    settings:
    let
      profiles = settings.profiles or { };
    in
    (import ./render.nix).toTOML (
      { version = 1; }
      // withPath [ ] (removeAttrs settings [ "profiles" "zoneinfo" ])
      // (if profiles == { } then { } else { profiles = mapAttrs (profile (settings.zoneinfo or null) profiles) profiles; })
    );
}
