# shellcheck shell=bash disable=SC2154
# hermex inside hardened units. Their filters kill for a forbidden system call,
# so each launch must work, or say why not.
# Time limit: 1500 seconds.

# More than a pipe holds.
{ printf '\n\0' && head -c 100000 /dev/urandom && echo; } >bytes

# This runs in the unit, and leaves each launch's output and status in files.
# It makes no pipe and starts only hermex, so that it can run under every filter.
cat >inside <<'INSIDE'
hermex=$1
try() {
  "$hermex" "${@:2}" >"$1" 2>"$1.err" </dev/null
  echo $? >"$1.status"
}
try in-place run -p agent env
try supervised run -p agent --timeout 2m env
try explain explain -p agent -- env
try required run -p agent --shield required true
try secret-in-place run --stdin-credential key cat
try secret-supervised run --stdin-credential key --timeout 2m cat
try read-unshielded run -p agent --shield off cat /proc/$$/environ
try read-in-place run -p agent cat /proc/$$/environ
try read-supervised run -p agent --timeout 2m cat /proc/$$/environ

# leave NAME THEN FLAG...: the child leaves a process in a session of its own, which notes a TERM and goes on.
leave() {
  local leftover="trap 'echo TERM >>$1.signals' TERM; echo \$\$ >$1.pid; while :; do sleep 1; done"
  try "$1" run -p agent "${@:3}" /bin/sh -c 'setsid /bin/sh -c "$1" & until [ -s "$2" ]; do sleep 0.1; done; $3' sh "$leftover" "$1.pid" "$2"
  read -r pid <"$1.pid"
  if kill -KILL "$pid" 2>/dev/null; then echo alive; else echo gone; fi >"$1.fate"
}
leave kept true --timeout 2m --leftovers keep
leave timed-out "sleep 600" --timeout 8s --kill-after 2s
INSIDE

# The Debian guest has its store in /var/tmp, which DynamicUser hides.
store=$(realpath "$hermex")
store=${store%/*/bin/hermex}
hardening=(
  -p "BindReadOnlyPaths=$store"
  -p ProtectSystem=strict -p ProtectProc=invisible -p MemoryDenyWriteExecute=yes -p RestrictNamespaces=yes -p NoNewPrivileges=yes
  -p "LoadCredential=key:$state/bytes" -E HOME=/nowhere -E LOGNAME=someone -E SHELL=/bin/sh -E USER=someone
)

# agent_env FOLDER ENTRY...: all that a child of agent should see, with those entries.
agent_env() {
  printf '%s\n' "HERMEX_AGENT_WORKSPACE=$1" HERMEX_CONFIG=/etc/hermex/manifest.toml HERMEX_EXEC_TIME=TIME HERMEX_HOME=/etc/hermex \
    HERMEX_SERVICE_NAME=agent HOME=/nowhere LANG=de_DE.UTF-8 LC_ALL=de_DE.UTF-8 LOGNAME=someone "PATH=$clean_path" \
    SHELL=/bin/sh USER=someone "${@:2}" | sort
}
# NixOS gives every service these two, and agent allows them.
steady() { sed -E 's/^(HERMEX_EXEC_TIME=)[0-9T:Z-]+$/\1TIME/; /^(LOCALE_ARCHIVE|TZDIR)=/d' | sort; }

# ended NAME STATUS
ended() { same "the status of $1, which said \"$(cat "$out/$1.err")\"" "$(cat "$out/$1.status")" "$2"; }

# check NAME SHIELD TOOL PROPERTY...: SHIELD is on or unavailable, and TOOL says whether hermex-mcp works or refuses.
check() {
  local out=$state/$1 shield=$2 tool=$3 name reply
  local unit=(in_unit "${hardening[@]}" -p "ReadWritePaths=$out" -p "WorkingDirectory=$out" "${@:4}")
  local own=("PWD=$out" "HERMEX_EXE=$(realpath "$hermex")")
  step "$1"
  install -d -m 777 "$out"
  exits 0 "${unit[@]}" "$BASH" "$state/inside" "$hermex"

  for name in in-place supervised explain secret-in-place secret-supervised read-unshielded kept; do
    ended $name 0
  done
  same "the environment in place" "$(steady <"$out/in-place")" "$(agent_env "$out" "${own[@]}")"
  same "the supervised environment" "$(steady <"$out/supervised")" "$(agent_env "$out" "${own[@]}" HERMEX_EXEC_TIMEOUT=2m0s)"
  for name in secret-in-place secret-supervised; do
    same $name "$(sha256sum <"$out/$name")" "$(sha256sum <bytes)"
  done

  has "explain" "$(cat "$out/explain")" "^shield +$shield"
  has "the parent's environment, with no shield" "$(tr '\0' '\n' <"$out/read-unshielded")" canary-api
  if [ "$shield" = on ]; then
    ended required 0
    for name in read-in-place read-supervised; do
      ended $name 1
      has $name "$(cat "$out/$name.err")" '^cat: /proc/[0-9]+/environ: '
      same $name "$(wc -c <"$out/$name")" 0
    done
  else
    ended required 125
    has "the refusal" "$(cat "$out/required.err")" '^hermex: the shield is required, but .*filter'
  fi

  ended timed-out 124
  same "a leftover that is kept" "$(cat "$out/kept.fate")" alive
  same "a leftover after the time-out" "$(cat "$out/timed-out.signals" "$out/timed-out.fate" | xargs)" "TERM gone"

  if [ "$tool" = works ]; then
    reply=$(mcp_exec "${unit[@]}" "$hermex-mcp" <<<'{"argv":["env"],"timeout_seconds":40}')
    same "the exec tool's environment" "$(jq -j .stdout <<<"$reply" | steady)" \
      "$(agent_env "$out" "HERMEX_EXE=$(realpath "$hermex-mcp")" HERMEX_EXEC_TIMEOUT=40s)"
    same "the exec tool's shield" "$(jq '.shielded == true' <<<"$reply")" "$([ "$shield" = on ] && echo true || echo false)"
  else
    exits 125 "${unit[@]}" "$hermex-mcp"
    has "the server's refusal" "$output" '^hermex: .*a system call filter forbids pipe2'
  fi
}

step "the filters kill"
exits 255 in_unit -p SystemCallFilter=~@ipc -p LimitCORE=0 --unit=killed /bin/sh -c ': | :'
has "the journal" "$(journal --since "@$started" --unit killed)" 'status=31/SYS'

# Landlock is named, since @system-service has it only from systemd 257 on.
landlock='landlock_create_ruleset landlock_add_rule landlock_restrict_self'
service=(-p "SystemCallFilter=@system-service $landlock")
check system-service on works -p DynamicUser=yes "${service[@]}"
check no-landlock unavailable works -p DynamicUser=yes "${service[@]}" -p "SystemCallFilter=~$landlock"
check no-ipc on refuses -p DynamicUser=yes "${service[@]}" -p SystemCallFilter=~@ipc
check no-resources on works -p DynamicUser=yes "${service[@]}" -p SystemCallFilter=~@resources
check root-unprivileged on works "${service[@]}" -p SystemCallFilter=~@privileged
