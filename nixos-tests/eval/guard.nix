# Cases for modules/guard.nix, most of them from the tests of hermex's own guard.
let
  inherit (builtins)
    concatMap
    elemAt
    filter
    head
    isString
    match
    readFile
    replaceStrings
    split
    ;
  inherit (import ../../modules/guard.nix) looksSecret;

  case = got: want: { inherit got want; };
  pieces = separator: text: filter isString (split separator text);
  rows = text: filter (line: match "[^#].*=.*" line != null) (pieces "\n" text);
  isFound =
    row:
    let
      parts = match "([^=]*)=(.*)" row;
    in
    looksSecret (head parts) (replaceStrings [ "\\n" ] [ "\n" ] (elemAt parts 1));
  missed = filter (row: !isFound row);

  data = name: readFile (../../wrapper/policy/testdata + "/${name}.txt");
  section = title: rows (head (pieces "\n\n" (elemAt (pieces "\n# ${title}[^\n]*" (data "secrets")) 1)));
in
{
  "guard: no setting is taken for a secret" = case (filter isFound (rows (data "settings"))) [ ];
  "guard: every secret's name, key and token is found" = case (missed (
    concatMap section [
      "By name"
      "Key agents"
      "Names that are harmless only"
      "Private keys"
      "Tokens that show their issuer"
    ]
  )) [ ];
  "guard: a secret inside a value" = case (missed [
    "URL=postgres://app:fake@db/shop"
    "URL=https://hooks.slack.com/services/fake"
    "DB=host=db password=fake"
    "ARGS=--verbose --api-key fake"
    ''JSON={"token": "fake"}''
    "HEADER=X-Api-Key: fake"
  ]) [ ];
  "guard: values that are no text" =
    case
      (map (looksSecret "API_TOKEN") [
        1234
        true
        ""
        { outPath = "/token"; }
        { specifier = "%d/token"; }
        { specifier = "%i password=fake"; }
      ])
      [
        true
        false
        false
        false
        false
        true
      ];
  "guard: a long value" = case (looksSecret "TEXT" (builtins.concatStringsSep "" (builtins.genList (_: "long") 100000))) false;
}
