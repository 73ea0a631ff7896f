# Takes { NAME = { got, want }; } and gives a summary, or throws with each
# difference.
cases:
let
  inherit (builtins) attrNames filter toJSON;
  failed = filter (name: cases.${name}.got != cases.${name}.want) (attrNames cases);
  describe = name: "\n${name}:\n  got  ${toJSON cases.${name}.got}\n  want ${toJSON cases.${name}.want}";
in
if failed == [ ] then
  "${toString (builtins.length (attrNames cases))} cases"
else
  throw (builtins.concatStringsSep "" (map describe failed))
