# Nix values to TOML and to systemd's syntax. Builtins only, so that Nix alone
# can test it.
let
  inherit (builtins)
    attrNames
    concatMap
    concatStringsSep
    filter
    isAttrs
    isBool
    isFloat
    isInt
    isList
    isPath
    isString
    match
    replaceStrings
    toJSON
    typeOf
    ;

  isTable = value: isAttrs value && !(value ? outPath);

  # A JSON string is a TOML string, except that TOML forbids a literal DEL.
  tomlString = text: replaceStrings [ (builtins.fromJSON ''"\u007f"'') ] [ "\\u007f" ] (toJSON text);

  tomlKey = key: if match "[A-Za-z0-9_-]+" key != null then key else tomlString key;

  tomlHeader = keys: concatStringsSep "." (map tomlKey keys);

  tomlValue =
    keys: value:
    if isBool value || isInt value || isFloat value then
      toJSON value
    else if isString value || isPath value || value ? outPath then
      tomlString "${value}"
    else if isList value then
      "[${concatStringsSep ", " (map (tomlValue keys) value)}]"
    else
      throw "hermex: ${tomlHeader keys} cannot hold a value of type ${typeOf value}";

  tomlLines =
    keys: table:
    let
      plain = filter (key: !isTable table.${key}) (attrNames table);
      nested = filter (key: isTable table.${key}) (attrNames table);
      needsHeader = keys != [ ] && (plain != [ ] || nested == [ ]);
    in
    (if needsHeader then [ "\n[${tomlHeader keys}]\n" ] else [ ])
    ++ map (key: "${tomlKey key} = ${tomlValue (keys ++ [ key ]) table.${key}}\n") plain
    ++ concatMap (key: tomlLines (keys ++ [ key ]) table.${key}) nested;

  escapeSpecifiers = replaceStrings [ "%" ] [ "%%" ];
  withSpecifiers = word: if word ? specifier && !(word ? outPath) then word.specifier else escapeSpecifiers "${word}";
in
{
  toTOML = table: concatStringsSep "" (tomlLines [ ] table);

  # For settings in which systemd expands % but not $, such as Environment=.
  inherit escapeSpecifiers;

  # The same for a string or a derivation. Of { specifier = TEXT; } it gives TEXT, for systemd to fill in.
  inherit withSpecifiers;

  # The values of a setting that may be repeated. An empty one takes those before it away.
  inForce =
    values:
    builtins.foldl' (kept: value: if toString value == "" then [ ] else kept ++ [ (toString value) ]) [ ] (
      if isList values then values else [ values ]
    );

  # An argv as the value of ExecStart=. systemd reads every escape of JSON.
  execLine =
    argv:
    concatStringsSep " " (
      map (word: replaceStrings [ "$" ] [ "$$" ] (toJSON (withSpecifiers word))) argv
    );

  # An argv for a build script.
  shellWords =
    argv: concatStringsSep " " (map (word: "'${replaceStrings [ "'" ] [ "'\\''" ] "${word}"}'") argv);
}
