# shellcheck shell=bash disable=SC2154
# A socket-activated Type=notify service with a watchdog, in place and supervised: also
# with a child that has left its process group, and with one in a scope.
# Time limit: 900 seconds.

units=(probe-direct probe-supervised probe-detached probe-scoped)
ask() { socat -t 120 - "UNIX-CONNECT:/run/$1.sock" <<<"$2"; }
fed_since() { [ "$(property "$1" WatchdogTimestampMonotonic)" -gt "$2" ]; }
# Which of these systemd sets depends on its version.
optional='LISTEN_PIDFDID|MEMORY_PRESSURE_(WATCH|WRITE)'

afterwards systemctl stop "${units[@]/%/.socket}" "${units[@]}"
systemctl start "${units[@]/%/.socket}"

for unit in "${units[@]}"; do
  step "$unit: the first connection starts it"
  same "before" "$(property "$unit" ActiveState)" inactive
  report=$(ask "$unit" report)
  pid=${report%%$'\n'*}
  eventually property_is "$unit" ActiveState active
  same "its variables" "$(tail -n +2 <<<"$report" | cut -d= -f1 | grep -Evx "$optional" | sort | xargs)" \
    "INVOCATION_ID JOURNAL_STREAM LC_ALL LISTEN_FDNAMES LISTEN_FDS LISTEN_PID NOTIFY_SOCKET PATH SYSTEMD_EXEC_PID WATCHDOG_PID WATCHDOG_USEC"
  has "its variables" "$report" "^LISTEN_PID=$pid$"
  has "its variables" "$report" "^WATCHDOG_PID=$pid$"
  if [ "$unit" = probe-direct ]; then
    same "the main process" "$(property "$unit" MainPID)" "$pid"
  else
    same "the main process" "$(readlink "/proc/$(property "$unit" MainPID)/exe")" "$(realpath "$hermex")"
  fi

  case $unit in
    probe-detached) same "its process group" "$(cut -d' ' -f5 "/proc/$pid/stat")" "$pid" ;;
    probe-scoped) has "its cgroup" "$(cat "/proc/$pid/cgroup")" '/hermex-.*\.scope$' ;;
  esac

  step "$unit: it feeds the watchdog"
  eventually fed_since "$unit" "$(property "$unit" WatchdogTimestampMonotonic)"

  step "$unit: stopping sends it one SIGTERM"
  systemctl stop "$unit.service"
  same "its last words" "$(unit_output "$unit")" "SIGTERM: 1"
  same "the result" "$(property "$unit" Result)" success
done

step "the watchdog bites when they hang"
for unit in "${units[@]}"; do
  ask "$unit" hang
done
for unit in "${units[@]}"; do
  eventually property_is "$unit" Result watchdog
done
