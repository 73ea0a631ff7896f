# Turns settings (a manifest's keys, plus `packages` and, in a profile,
# `setuidWrappers`) into a manifest. Builtins only.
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

  # Drops what is unset. An empty `context` means something, and an empty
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
        && !(key == "commands" && table.commands == [ ]);
    in
    removeAttrs pruned (filter isUnset (attrNames pruned));

  # Of `profiles`, the one called `name` and all that it uses. A name that
  # is not among them, or a profile's own in its `use`, is a built-in profile.
  reached =
    profiles: name:
    let
      declared = names: map (key: { inherit key; }) (filter (key: profiles ? ${key}) names);
      closure = genericClosure {
        startSet = declared [ name ];
        operator = { key }: declared (profiles.${key}.use or [ ]);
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

  withPath =
    first: table:
    prune (
      removeAttrs table [ "packages" ]
      // {
        path = first ++ table.path or [ ] ++ folders (table.packages or [ ]);
      }
    );

  # A profile's path goes in front of those that it uses, so it has to repeat
  # their setuid folder to keep that one first.
  profile =
    profiles: name: table:
    let
      setuid = any (used: used.setuidWrappers or false) (attrValues (reached profiles name));
    in
    withPath (if setuid then [ "/run/wrappers/bin" ] else [ ]) (removeAttrs table [ "setuidWrappers" ]);
in
{
  inherit binOutput reached;

  toText =
    settings:
    let
      profiles = settings.profiles or { };
    in
    (import ./render.nix).toTOML (
      { version = 1; }
      // withPath [ ] (removeAttrs settings [ "profiles" ])
      // (if profiles == { } then { } else { profiles = mapAttrs (profile profiles) profiles; })
    );
}
