# shellcheck shell=bash disable=SC2154
# --runner systemd: a transient scope with limits, and still the exact environment.

scopes() { find /sys/fs/cgroup -type d -name '*hermex*.scope'; }
no_scopes() { [ -z "$(scopes)" ] && [ -z "$("$@" list-units --all --no-legend '*hermex*.scope')" ]; }

# mcp_exec COMMAND...: starts that server and prints the result of one exec call, whose arguments are on stdin.
mcp_exec() {
  local arguments reply requests
  arguments=$(cat)
  coproc server { "$@"; }
  requests=${server[1]}
  echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"scenario","version":"1"}}}' >&"$requests"
  read -r reply <&"${server[0]}"
  echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&"$requests"
  echo '{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"exec","arguments":'"$arguments}}" >&"$requests"
  read -r reply <&"${server[0]}"
  exec {requests}>&-
  wait
  jq '.result.structuredContent // .' <<<"$reply"
}

# check_runner SLICE COMMAND...: COMMAND runs its arguments as the user under test.
check_runner() {
  local slice=$1 hog=(dd if=/dev/zero of=/dev/null bs=100M count=1)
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
systemctl start user@1000
check_runner user.slice as_alice env -i XDG_RUNTIME_DIR=/run/user/1000 "${hostile[@]}"
eventually no_scopes as_alice env XDG_RUNTIME_DIR=/run/user/1000 systemctl --user
