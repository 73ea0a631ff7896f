#!/usr/bin/env bash
# The imitation's switch-to-configuration, for the Debian guest. Like NixOS's, it
# restarts the running services whose unit file or drop-ins have changed.
set -euo pipefail

new=$(realpath "$(dirname "$0")/..")
old=/run/current-system
changed=()
if [ -e $old ]; then
  declare -A before
  while read -r unit sum; do
    before[$unit]=$sum
  done <$old/services
  while read -r unit sum; do
    [ "${before[$unit]-$sum}" = "$sum" ] || changed+=("${unit/@./@*.}")
  done <"$new/services"
  (cd /etc && { grep -vxFf "$new/files" $old/files || true; } | xargs --delimiter='\n' rm -f)
fi

cp -rP --remove-destination --no-preserve=mode "$new/etc/." /etc
ln -sfn "$new" $old
systemctl daemon-reload
[ ${#changed[@]} = 0 ] || systemctl try-restart "${changed[@]}"
systemctl start timers.target
