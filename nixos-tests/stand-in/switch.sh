#!/usr/bin/env bash
# The stand-in's switch-to-configuration, for the Debian guest. Like NixOS's, it
# restarts the running services whose unit file has changed.
set -euo pipefail

new=$(realpath "$(dirname "$0")/..")
changed=()
for unit in "$new"/etc/systemd/system/*.service; do
  old=/etc/systemd/system/${unit##*/}
  if [ -e "$old" ] && [ ! "$old" -ef "$unit" ]; then
    changed+=("${unit##*/}")
  fi
done

cp -rP --remove-destination --no-preserve=mode "$new/etc/." /etc
ln -sfn "$new" /run/current-system
systemctl daemon-reload
[ ${#changed[@]} = 0 ] || systemctl try-restart "${changed[@]}"
systemctl start timers.target
