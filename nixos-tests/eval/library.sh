# shellcheck shell=bash disable=SC2154
# The assertions of library.nix.

same() {
  if [ "$2" != "$3" ]; then
    printf '%s: got\n%s\nwant\n%s\n' "$1" "$2" "$3" >&2
    exit 1
  fi
}
seen_by() { env -i CANARY_API_KEY=canary KEPT=kept LANG=de_DE.UTF-8 PATH=/decoy "$@" --null | sort -z | tr '\0' '|'; }
listing() { (cd "$1" && find . ! -type d | sort | xargs); }

folders=$tools/bin:$tools/sbin
same "a manifest" "$(seen_by "$hermex" run --manifest "$manifest" env)" "LC_ALL=C|PATH=$folders|TEXT=$awkward|"

same "a constant profile" "$(seen_by "$constant/bin/env")" "LC_ALL=C|PATH=$folders|TEXT=$awkward|"
same "its kind of wrapper" "$(head -c4 "$constant/bin/env")" $'\x7fELF'
same "a program from sbin" "$("$constant/bin/echo" 'a  b' c)" "a  b c"
same "the files" "$(listing "$constant")" "./bin/echo ./bin/env ./share/man/man1/env.1 ./share/zsh/site-functions/_env"
same "the man page" "$(cat "$constant/share/man/man1/env.1")" page

same "a profile that inherits" "$(seen_by "$allowing/bin/env")" "KEPT=kept|LC_ALL=C|PATH=/run/wrappers/bin:$folders|"
same "its kind of wrapper" "$(head -c4 "$allowing/bin/env")" $'\x7fELF'
same "the chosen programs" "$(listing "$allowing/bin")" ./env

same "a profile with a pattern" "$(seen_by "$matching/bin/env")" "KEPT=kept|LC_ALL=C|PATH=$folders|"
same "its kind of wrapper" "$(head -n1 "$matching/bin/env")" "#!$hermex launch"

touch "$out"
