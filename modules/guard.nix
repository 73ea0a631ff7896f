# Finds the variables that look like secrets, with the lists of hermex's own guard
# (wrapper/policy). It judges names as that does, and knows fewer forms of value. Builtins only.
let
  inherit (builtins)
    any
    attrNames
    concatMap
    concatStringsSep
    elemAt
    filter
    head
    isAttrs
    isList
    isString
    match
    readFile
    replaceStrings
    split
    substring
    tail
    ;

  matches = pattern: text: match pattern text != null;
  holds = pattern: text: tail (split pattern text) != [ ];
  pieces = separator: text: filter (piece: isString piece && piece != "") (split separator text);
  oneOf = patterns: "(${concatStringsSep "|" patterns})";
  fromWildcard = replaceStrings [ "*" "." ] [ ".*" "\\." ];

  letters = text: concatMap (part: if isList part then part else [ ]) (split "(.)" text);
  upper = replaceStrings (letters "abcdefghijklmnopqrstuvwxyz") (letters "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
  parting = pattern: text: concatStringsSep "" (map (part: if isList part then concatStringsSep "_" part else part) (split pattern text));
  # A name as it is, and with apiKey2 and api-key-2 spelled as API_KEY_2.
  spellings =
    name:
    map upper [
      name
      (replaceStrings [ "-" "." ] [ "_" "_" ] (parting "([A-Za-z])([0-9])" (parting "([a-z])([A-Z])" name)))
    ];

  words = text: concatMap (pieces " +") (filter (line: !matches "(#|reason:).*" line) (pieces "\n" text));
  list = name: readFile (../wrapper/policy/guards + "/${name}.txt");

  lookalikes = words (list "lookalikes");
  listed =
    file:
    let
      pattern = oneOf (map fromWildcard (words (list file)));
    in
    name: any (spelling: matches pattern (replaceStrings lookalikes (map (_: "X") lookalikes) spelling)) (spellings name);
  isSecretName = listed "secret";
  isSecretField = listed "fields";

  shapes = {
    "<any>" = ".*";
    "<number>" = "[0-9.]{1,10}[A-Za-z0-9]{0,3}";
    "<path>" = "[/.~].*|[A-Za-z]:[/\\].*|[A-Za-z0-9_./-]+\\.[A-Za-z0-9_/-]{2,6}";
    "<url>" = "https?://.*";
    "<word>" = "[A-Za-z0-9_.+=-]{1,40}";
  };
  # Each group of the list has a line of values, and then names.
  exceptions = map (
    group:
    let
      lines = pieces "\n" group;
    in
    {
      values = oneOf (map (form: shapes.${form} or form) (filter (form: form != "<empty>") (words (head lines))));
      names = oneOf (map fromWildcard (concatMap words (tail lines)));
    }
  ) (tail (pieces "\nvalues:" (list "not-secret")));
  isSetting =
    name: value:
    matches "TRUE|FALSE" (upper value)
    || any ({ names, values }: any (matches names) (spellings name) && matches values value) exceptions;

  token = oneOf (
    [ "eyJ[^.]*\\..*\\..*" ]
    ++ map (
      format:
      let
        parts = pieces ":" format;
      in
      "${fromWildcard (head parts)}.*[A-Za-z0-9]{${elemAt parts 1}}.*"
    ) (words (readFile ../wrapper/internal/issuers/tokens.txt))
  );
  isToken = word: builtins.stringLength word >= 20 && matches token word;

  mark = oneOf (
    [
      "PRIVATE KEY( BLOCK)? ?--|OpenVPN Static key|PuTTY-User-Key-File-"
      "://[^/@:[:space:]]*:[^/@[:space:]]+@" # a password in a URL
      "Bearer [A-Za-z0-9_.-]{8}"
    ]
    ++ map fromWildcard (words (list "addresses"))
  );

  # As in password=x, "token": "x" and --api-key x.
  holdsField =
    value:
    any
      (part: isList part && isSecretField (head part) && !matches "TRUE|FALSE|NULL|OFF|TRACE|DEBUG|INFO|WARN|ERROR" (upper (elemAt part 2)))
      (
        split "([A-Za-z0-9_.-]{2,64})(=|\"?: |\":)\"?([^[:space:]\"';&,}]+)" value
        ++ split "--([A-Za-z0-9_.-]{2,64})( )([^[:space:]-]+)" (replaceStrings [ "--no-" ] [ "" ] value)
      );

  holdsSecret = value: holds mark value || any isToken (pieces "[^A-Za-z0-9_.-]" value) || holdsField value;

  looksSecret =
    name: value:
    let
      # Nix's regular expressions can run out of stack on a long text.
      text = substring 0 2048 (if builtins.isBool value then builtins.toJSON value else toString value);
    in
    if isAttrs value then
      # Only the path of a derivation is written, and a specifier stands for something else.
      !(value ? outPath) && value ? specifier && looksSecret "" value.specifier
    else
      text != "" && ((isSecretName name && !isSetting name text) || holdsSecret text);
in
{
  inherit looksSecret;

  # A warning for each of `variables` that looks like a secret. It never shows the value.
  secretWarnings =
    option: variables:
    map (
      name:
      "${option}.${name}: this looks like a secret, and goes into the Nix store, which every user can read. Keep it in a file outside the store, and name that in the profile's secrets.${name}.file."
    ) (filter (name: looksSecret name variables.${name}) (attrNames variables));
}
