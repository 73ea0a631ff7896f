# shellcheck shell=bash disable=SC2154
# -v logs names, never values, as fields of the journal.

systemd-run --quiet --wait --collect --property=EnvironmentFile=/etc/hermex-test/hostile \
  "$hermex" run -v --profile clean true
entry() { journal --since "@$started" --output json SYSLOG_IDENTIFIER=hermex HERMEX_PROFILE=clean; }
field() { jq -r ".$1 // empty" <<<"$logged"; }
names() { field "$1" | grep -Eo '\w+' | sort; }

logged=$(entry)
has "the program" "$(field HERMEX_PROGRAM)" '/bin/true$'
same "the names passed" "$(names HERMEX_PASSED | xargs)" "LC_ALL PATH"
for name in AWS_SECRET_ACCESS_KEY CANARY_API_KEY LANG LD_PRELOAD; do
  has "the names dropped" "$(names HERMEX_DROPPED)" "^$name$"
done
same "the shield" "$(field HERMEX_SHIELD)" off
lacks "the entry" "$logged" 'canary-'
