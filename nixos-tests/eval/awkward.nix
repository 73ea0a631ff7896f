# Strings that quoting tends to get wrong.
[
  "plain"
  "two words"
  ""
  "\"double\" 'single' '''triple''' \"\"\""
  "100% %n %%"
  "$HOME \${HOME} $$ $(false) `false`"
  "back\\slash \\n \\u0041 end\\"
  "line\nline\r\n\ttab\n"
  (builtins.fromJSON ''"\u0001\u0008\u000c\u001b\u001f\u007f"'')
  "é 日本語 🔑"
  "# [table] a.b ; *"
]
