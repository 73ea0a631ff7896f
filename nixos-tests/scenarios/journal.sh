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

step "a supervised run also logs its end"
systemd-run --quiet --wait --collect --property=EnvironmentFile=/etc/hermex-test/hostile --property=SuccessExitStatus=3 \
  "$hermex" run -v --profile timed /bin/sh -c 'exit 3'
logged=$(journal --since "@$started" --output json SYSLOG_IDENTIFIER=hermex HERMEX_PROFILE=timed)
same "the records" "$(field MESSAGE | cut -d' ' -f1 | xargs)" "launch exit"
same "the status" "$(field HERMEX_STATUS)" 3
has "the duration" "$(field HERMEX_DURATION)" '^[0-9.]+m?s$'
lacks "the entries" "$logged" 'canary-'

step "without -v, one line names what a guard takes out of a pattern"
same "the child's environment" "$(run_unit show-guarded | sort)" "$clean_env"
# By identifier: the journal cannot always tell the unit of a process that has ended.
said() { journal --since "@$started" --output cat --identifier env; }
same "the number of lines" "$(said | wc -l)" 1
has "the line" "$(said)" '^hermex: warning: .*AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN.*list the exact names in allow'
lacks "the line" "$(said)" 'canary-'
