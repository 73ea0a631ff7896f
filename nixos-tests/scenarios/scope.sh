# shellcheck shell=bash disable=SC2154
# --runner systemd: a transient scope with limits, and still the exact environment.
# Time limit: 1500 seconds.

hog=(dd if=/dev/zero of=/dev/null bs=100M count=1)
scopes() { find /sys/fs/cgroup -type d -name '*hermex*.scope'; }
no_scopes() { [ -z "$(scopes)" ] && [ -z "$("$@" list-units --all --no-legend '*hermex*.scope')" ]; }

# check_runner SLICE COMMAND...: COMMAND runs its arguments as the user under test.
check_runner() {
  local slice=$1
  local scoped=("${@:2}" "$hermex" run --runner systemd)

  same "the environment" "$("${scoped[@]}" env | sort)" "$clean_env"

  # shellcheck disable=SC2016
  exits 0 "${scoped[@]}" --limit memory=48M --limit tasks=17 --limit cpu=50% /bin/sh -c \
    'IFS=: read -r _ _ group </proc/self/cgroup; echo $group; cd /sys/fs/cgroup$group; cat memory.max pids.max cpu.max'
  has "the scope" "$output" "^/$slice/.*hermex.*\.scope$"
  same "the limits" "$(tail -n +2 <<<"$output" | xargs)" "50331648 17 50000 100000"

  exits 0 "${scoped[@]}" --limit memory=300M "${hog[@]}"
  exits 137 "${scoped[@]}" --limit memory=48M "${hog[@]}"

  local serve=(mcp_exec "${@:2}" "$hermex-mcp" --profile strict --shield required --runner systemd --limit memory=48M)
  same "the exec tool's environment" "$("${serve[@]}" <<<'{"argv":["env"]}' | jq -j .stdout | sort)" "$clean_env"
  same "the exec tool's limit" \
    "$(jq -cn '{argv: $ARGS.positional}' --args "${hog[@]}" | "${serve[@]}" | jq -c '[.signal, .shielded]')" '["SIGKILL",true]'
}

step "as root"
check_runner system.slice env -i "${hostile[@]}"
eventually no_scopes systemctl
has "the kernel's log" "$(journal --dmesg --since "@$started")" 'Memory cgroup out of memory: Killed process [0-9]+ \(dd\)'

step "as a user with a manager of their own"
afterwards systemctl stop user@1000
afterwards loginctl terminate-user alice
# Otherwise logind stops the manager ten seconds after the login session below.
afterwards loginctl disable-linger alice
loginctl enable-linger alice
systemctl start user@1000
check_runner user.slice as_alice env -i XDG_RUNTIME_DIR=/run/user/1000 "${hostile[@]}"
eventually no_scopes as_alice env XDG_RUNTIME_DIR=/run/user/1000 systemctl --user

# shellcheck disable=SC2016
show=(/bin/sh -c 'IFS=: read -r _ _ group </proc/self/cgroup; echo ${group%/*}; cd /sys/fs/cgroup$group; cat "$@"' sh)
scoped=("$hermex" run --runner systemd)
disk=$(cat /sys/block/vdb/dev)

step "a scope does not escape the limits of the caller's unit"
for user in root alice; do
  exits 0 in_unit --uid=$user "${scoped[@]}" --limit cpu=90% "${hog[@]}"
  # The shell turns the signal into a status, which systemd-run passes on.
  exits 137 in_unit --uid=$user -p MemoryMax=40M -p MemorySwapMax=0 /bin/sh -c '"$@"; exit' sh "${scoped[@]}" --limit cpu=90% "${hog[@]}"
  exits 0 in_unit --uid=$user -p MemoryMax=40M -p MemoryHigh=39M -p MemorySwapMax=1M -p TasksMax=50 -p CPUQuota=80% \
    "${scoped[@]}" "${show[@]}" memory.max memory.high memory.swap.max pids.max cpu.max
  same "$user's limits" "$(tail -n +2 <<<"$output" | xargs)" "41943040 40894464 1048576 50 80000 100000"
done
exits 0 in_unit -p MemoryMax=40M -p TasksMax=50 -p "IOReadBandwidthMax=/dev/vdb 1M" -p "IOWriteIOPSMax=/dev/vdb 70" \
  "${scoped[@]}" --limit memory=1G --limit tasks=9 "${show[@]}" memory.max pids.max io.max
same "the tighter values" "$(xargs <<<"$output")" "/system.slice 41943040 9 $disk rbps=1000000 wbps=max riops=max wiops=70"
exits 0 in_unit -p AllowedCPUs=1 "${scoped[@]}" "${show[@]}" cpuset.cpus
same "the processors" "$(xargs <<<"$output")" "/system.slice 1"

step "it stays in the unit's slice; a user's scope cannot, and gets the slice's limit"
afterwards systemctl revert bounded.slice
afterwards systemctl stop bounded.slice
systemctl set-property --runtime bounded.slice MemoryMax=60M
exits 0 in_unit --slice=bounded.slice "${scoped[@]}" "${show[@]}" ../memory.max
same "root's scope" "$(xargs <<<"$output")" "/bounded.slice 62914560"
exits 0 in_unit --slice=bounded.slice --uid=alice "${scoped[@]}" "${show[@]}" memory.max
same "the user's scope" "$(xargs <<<"$output")" "/user.slice/user-1000.slice/user@1000.service/app.slice 62914560"

step "a user in a login session, and in a service of their own"
# shellcheck disable=SC2016
exits 0 in_unit --uid=alice -p PAMName=login /bin/sh -c 'read -r group </proc/self/cgroup; echo "$group"; exec "$@"' sh \
  "${scoped[@]}" --limit tasks=17 "${show[@]}" pids.max
has "the caller" "$output" '/session-[^/]*\.scope$'
same "the limit" "$(tail -n 1 <<<"$output")" 17
exits 0 as_alice env XDG_RUNTIME_DIR=/run/user/1000 systemd-run --user --quiet --wait --pipe --collect --expand-environment=no \
  --slice=background.slice -p TasksMax=50 "${scoped[@]}" "${show[@]}" pids.max
same "the scope" "$(xargs <<<"$output")" "/user.slice/user-1000.slice/user@1000.service/background.slice 50"

step "what cannot be carried over is refused, by explain too"
# Where a user's manager has the io controller, this limit is carried over.
if ! grep -qw io /sys/fs/cgroup/user.slice/user-1000.slice/user@1000.service/cgroup.controllers; then
  throttled=(in_unit --uid=alice -p "IOReadBandwidthMax=/dev/vdb 1M" "$hermex")
  exits 125 "${throttled[@]}" run --runner systemd true
  has "the refusal" "$output" '^hermex: .*would escape the limit io\.max'
  exits 1 "${throttled[@]}" explain --runner systemd -- true
  has "explain" "$output" '^hermex: .*would escape the limit io\.max'
fi

step "so is a launch that cannot see its own cgroup"
exits 125 in_unit "$(command -v unshare)" --cgroup "${scoped[@]}" true
has "the refusal" "$output" '^hermex: cannot tell which limits'
eventually no_scopes systemctl
