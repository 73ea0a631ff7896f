# shellcheck shell=bash disable=SC2154
# Services that others define, behind hermex by the option; templates; secrets from root's files.
# Time limit: 900 seconds.

units=/etc/systemd/system

step "each step of a oneshot runs once, and sees exactly its profile and the service's own path"
seen="GREETER=$(realpath /etc/hermex-test/greeter) KEPT=kept LC_ALL=C PATH=$(own_path $units/steps.service)"
has "the unit's environment" "$(property steps Environment)" CANARY_API_KEY=canary-api
same "the steps" "$(run_unit steps)" "$(printf "%s ${seen//%/%%}\n" pre start post stop)"

step "a step beside a unit's command sees the unit's variables, until the option covers it"
has "without the option" "$(run_unit half)" '^pre .*CANARY_API_KEY=canary-api'
same "with it" "$(run_unit both)" "pre KEPT=kept LC_ALL=C PATH=$(own_path $units/both.service)"$'\n'"KEPT=kept"$'\n'"$clean_env"

step "a template of another module"
systemctl start existing@one
same "its instance" "$(unit_output existing)" "one"$'\n'"start KEPT=kept LC_ALL=C PATH=$(own_path $units/existing@.service)"

step "a template of services.hermex.units"
systemctl start show-instance@srv-pool
# shellcheck disable=SC2016
same "its arguments and environment" "$(unit_output show-instance | tr '\0' '\n')" '[srv-pool][/srv/pool/$HOME][%i]'$'\n'"$clean_env"

step "a time zone by its name"
same "the time" "$(run_unit show-time)" "01 CET"

step "under service, a step sees the manager's locale and what its unit declares, and no other variable"
afterwards systemctl unset-environment LANG UNDECLARED
systemctl set-environment LANG=de_DE.UTF-8 UNDECLARED=canary
for unit in declared declared-unit; do
  echo FROM_FILE=from-file >$unit.env
  same $unit "$(run_unit $unit | grep -E '^(DECLARED|FROM_FILE|LANG|LC_ALL|UNDECLARED)=' | sort | xargs)" \
    "DECLARED=declared FROM_FILE=from-file LANG=de_DE.UTF-8"
done
has "the second profile of the list" "$(unit_output declared)" '^TZ=Europe/Berlin$'

step "behind the shield, a unit's stopCommand can signal its command"
afterwards systemctl stop signalled
systemctl start signalled
property signalled MainPID >pid
eventually grep -qx sleep "/proc/$(cat pid)/comm"
systemctl stop signalled
same "the result" "$(property signalled Result)" success

step "root's files reach a dynamic user as credentials"
(umask 077 && echo canary-token >root-only && echo FROM_FILE=from-file >"100%root.env")
same "a unit" "$(run_unit show-keyed)" $'start canary-token canary-token from-file\nstop'
afterwards systemctl stop existing-keyed
systemctl start existing-keyed
systemctl reload existing-keyed
systemctl stop existing-keyed
same "an existing service" "$(unit_output existing-keyed)" \
  $'pre canary-token\nstart canary-token canary-token from-file\nclosed\nreload\nstop'
lacks "the journal" "$(journal --since "@$started" --output cat)" canary-token

step "with hosts, a service finds only a stand-in"
(umask 077 && mkdir closed && echo ghp_canary0123456789canary >closed/token)
same "without hosts" "$(run_unit held | grep -c canary)" 3
for unit in withheld withheld-dynamic; do
  found=$(run_unit $unit)
  has $unit "$found" '^ghp_[a-z0-9]{22}$'
  lacks $unit "$found" canary
done

step "a service gets its socket and its notifications, though its profile does not name them"
afterwards systemctl stop probe-existing.socket probe-existing
systemctl start probe-existing.socket
report=$(socat -t 120 - UNIX-CONNECT:/run/probe-existing.sock <<<report)
eventually property_is probe-existing ActiveState active
# Which of the optional ones systemd sets depends on its version.
same "its variables" "$(tail -n +2 <<<"$report" | cut -d= -f1 | grep -Evx 'LISTEN_PIDFDID|MEMORY_PRESSURE_(WATCH|WRITE)' | sort | xargs)" \
  "INVOCATION_ID JOURNAL_STREAM LC_ALL LISTEN_FDNAMES LISTEN_FDS LISTEN_PID NOTIFY_SOCKET PATH SYSTEMD_EXEC_PID WATCHDOG_PID WATCHDOG_USEC"
has "its variables" "$report" "^LISTEN_PID=$(property probe-existing MainPID)$"

step "under sealed, a service of Type=notify becomes ready"
afterwards systemctl stop probe-sealed.socket probe-sealed
systemctl start probe-sealed.socket probe-sealed
same "its state" "$(property probe-sealed ActiveState)" active
