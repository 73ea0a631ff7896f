# What profiles come to, the built-in ones included. Builtins only.
let
  inherit (builtins)
    all
    any
    attrNames
    attrValues
    elem
    filter
    foldl'
    head
    isList
    length
    listToAttrs
    match
    replaceStrings
    ;

  folder = ../wrapper/internal/profile/builtin;

  # The keys of each built-in profile, by its name.
  builtIn = listToAttrs (
    map (file: {
      name = head (match "(.*)\\.toml" file);
      value = builtins.fromTOML (builtins.readFile (folder + "/${file}"));
    }) (filter (file: match ".*\\.toml" file != null) (attrNames (builtins.readDir folder)))
  );

  # The profiles that apply under `name`, in hermex's order, each as { name, isOwn, table }. One of
  # `profiles` wins over a built-in one, except in the `use` of a built-in one and in its own.
  layers =
    profiles: name:
    let
      visit =
        from: found: name:
        let
          isOwn = profiles ? ${name} && (from == null || (from.isOwn && from.name != name));
          layer = { inherit isOwn name; };
          table = if isOwn then profiles.${name} else builtIn.${name} or { };
        in
        if any (other: other.name == name && other.isOwn == isOwn) found then
          found
        else
          # From the last to the first, since a profile that is reached twice counts at its last place.
          foldl' (visit layer) ([ (layer // { inherit table; }) ] ++ found) (
            foldl' (later: used: [ used ] ++ later) [ ] (table.use or [ ])
          );
    in
    visit null [ ] (if name == null then "default" else name);

  # The value that wins, of a key that has a single one.
  lastOf = key: foldl' (value: { table, ... }: if table.${key} or null == null then value else table.${key}) null;

  # The empty list is nowhere, so only null is unset.
  hasNetwork = table: table.network or null != null;

  # A service's `hermex` option, taken apart.
  named =
    hermex:
    let
      profile = hermex.profile or null;
    in
    if isList profile then profile else filter (name: name != null) [ profile ];
  hasKeys =
    hermex:
    let
      areUnset = table: all (value: value == null || value == [ ] || value == { }) (attrValues table);
    in
    hermex.setuidWrappers or false
    || hasNetwork hermex
    || !all areUnset [
      (removeAttrs hermex [ "context" "limit" "profile" "setuidWrappers" ])
      (hermex.context or { })
      (hermex.limit or { })
    ];
in
{
  inherit
    builtIn
    hasKeys
    lastOf
    layers
    named
    ;

  # The built-in names that no manifest may take.
  reserved = filter builtins.isString (builtins.split "[[:space:]]+" (builtins.readFile (folder + "/reserved.txt")));

  # Whether the variables that a unit declares are to pass.
  passesDeclared = any (layer: !layer.isOwn && layer.name == "service");

  isShielded =
    applied:
    elem (lastOf "shield" applied) [ "auto" "required" ]
    || !elem (lastOf "record" applied) [ null false "" ]
    || any (
      { table, ... }:
      table.hide or [ ] ++ table.read_only or [ ] ++ table.writable or [ ] != [ ]
      || hasNetwork table
      || builtins.match "private.*" (toString (table.home or null)) != null
      || any (source: source.hosts or null != null) (attrValues (table.secrets or { }))
    ) applied;

  isWrapped = service: service ? hermex && (named service.hermex != [ ] || hasKeys service.hermex);

  # The one profile that a wrapped service runs under, and the profiles among which it is found.
  # Several names, or keys, become a profile that is named as the service.
  ofService =
    profiles: name:
    { hermex, ... }:
    let
      unused = name: if profiles ? ${name} then unused "${name}_" else name;
      own = unused "${replaceStrings [ "@" "\\" ":" ] [ "_" "_" "_" ] name}.service";
      base = if named hermex == [ ] && profiles ? default then [ "default" ] else named hermex;
    in
    if length (named hermex) == 1 && !hasKeys hermex then
      {
        inherit profiles;
        profile = head (named hermex);
      }
    else
      {
        profile = own;
        profiles = profiles // {
          ${own} = removeAttrs hermex [ "profile" ] // { use = base ++ hermex.use or [ ]; };
        };
      };
}
