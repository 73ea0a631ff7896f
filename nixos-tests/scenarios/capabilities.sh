# shellcheck shell=bash disable=SC2154
# A service keeps its capabilities while its paths are hidden, or is refused.

unit=/run/systemd/system/capable.service
afterwards rm -f $unit
install -m 600 <(echo root-only) closed
echo canary >hidden
printf '[profiles.default]\nhide = ["%s"]\n' "$state/hidden" >m.toml
grep=$(command -v grep)

# service CAPABILITIES
service() {
  printf '%s\n' '[Service]' Type=oneshot User=alice "AmbientCapabilities=$1" "StandardOutput=truncate:$state-capable.out" \
    "ExecStart=-$grep -hsE ^(root-only|canary|CapEff) $state/closed $state/hidden /proc/self/status" >$unit
  systemctl daemon-reload
}
kept=$'CapEff:\t0000000000000004'

step "without CAP_SYS_ADMIN the capability would be void, so the unit is refused"
service CAP_DAC_READ_SEARCH
same "without hermex" "$(run_unit capable)" $'root-only\ncanary\n'"$kept"
exits 2 in_unit -p User=alice -p AmbientCapabilities=CAP_DAC_READ_SEARCH "$hermex" run -m "$state/m.toml" "$grep" . "$state/closed"
has "the warning" "$output" 'capabilities count only'
exits 125 "$hermex" unit -m m.toml capable
has "the refusal" "$output" 'AmbientCapabilities= would have no effect'

step "with it, the program has only its own"
service "CAP_DAC_READ_SEARCH CAP_SYS_ADMIN"
has "without hermex" "$(run_unit capable)" '0000000000200004$'
drop_in $unit.d -m m.toml capable
systemctl daemon-reload
same "behind hermex" "$(run_unit capable)" $'root-only\n'"$kept"

step "a filter that forbids capset is named, with a fix that works"
printf '%s\n' '[Service]' SystemCallFilter=@system-service SystemCallFilter=~@privileged 'SystemCallFilter=@mount @sandbox' >$unit.d/filter.conf
systemctl daemon-reload
exits 0 "$hermex" unit -m m.toml capable
has "the warning" "$output" 'add SystemCallFilter=capset'
same "under that filter" "$(run_unit capable | grep -c 'hint: .*SystemCallFilter=capset')" 1
echo SystemCallFilter=capset >>$unit.d/filter.conf
systemctl daemon-reload
same "with the fix" "$(run_unit capable)" $'root-only\n'"$kept"

step "it still has only its own once the profile hides nothing"
echo '[profiles.default]' >m.toml
same "behind hermex" "$(run_unit capable)" $'root-only\ncanary\n'"$kept"
