#!/usr/bin/env bash
# Runs in the Debian guest: activates the system from the share and runs the
# scenarios. Progress goes to the second serial port, the rest to the console.
set -euo pipefail
exec 3>/dev/ttyS1
stty -opost <&3

mount -o remount,exec /run # as on NixOS; a scenario keeps git hooks there
tar -C / -xf /share/store.tar
ln -s "$(cat /share/system)" /run/booted-system
/run/booted-system/bin/switch-to-configuration test
export PATH=/run/current-system/sw/bin:/usr/sbin:/usr/bin
cp -r /share/scenarios /root
echo "guest: Linux $(uname -r), $(systemctl --version | sed 's/ (.*//;q'), ready after $(cut -d. -f1 /proc/uptime)s" >&3

while read -r name limit; do
  SECONDS=0
  if timeout -k 30 "$limit" bash /root/scenarios/run "$name" </dev/null >/root/log 2>&1 3>&-; then
    echo "ok    $name (${SECONDS}s)" >&3
  else
    echo "FAIL  $name (${SECONDS}s)" >&3
    sed 's/^/      /' /root/log >&3
  fi
  cat /root/log
done </share/selected
