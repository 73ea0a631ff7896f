# shellcheck shell=bash disable=SC2154
# mount, findmnt, umount and systemctl need nothing from the environment.

mkdir "$state/mnt"
afterwards umount "$state/mnt"
afterwards systemctl stop alert

step "mount, findmnt, umount"
through storage mount -t tmpfs scratch "$state/mnt"
same "findmnt" "$(through storage findmnt --raw --noheadings --output SOURCE,FSTYPE "$state/mnt")" "scratch tmpfs"
through storage umount "$state/mnt"
exits 1 through storage findmnt "$state/mnt"
exits 32 through storage umount "$state/mnt"
has "umount's message" "$output" 'not mounted'

step "systemctl"
through storage systemctl start alert
same "after start" "$(through storage systemctl is-active alert)" active
through storage systemctl stop alert
exits 3 through storage systemctl is-active alert

step "a timer starts its unit through hermex"
ticked() { [ "$(unit_output tick 2>/dev/null | sort)" = "$clean_env" ]; }
eventually ticked
