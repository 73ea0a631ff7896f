# shellcheck shell=bash disable=SC2154
# The library's example program, on real disks.

pool() {
  in_unit "$(command -v pool)" -manifest /etc/hermex/manifest.toml -profile storage \
    -key-file "$state/$1" -mount "$state/pool" -alert-unit "$2" /dev/vdb /dev/vdc
}

afterwards systemctl stop alert
make_pool
mount_pool
echo kept >pool/file
close_pool
systemctl start alert

step "a wrong key opens nothing"
echo canary-wrong >wrong-key
exits 1 pool wrong-key alert
lacks "the message" "$output" canary-wrong
[ ! -e /dev/mapper/pool0 ] || fail "a disk is open"
same "the alert" "$(property alert ActiveState)" active

step "the right key mounts, scrubs and stops the alert, under an inhibitor"
# With udev paused, the program waits in its first cryptsetup.
afterwards udevadm control --start-exec-queue
udevadm settle
udevadm control --stop-exec-queue
pool key alert &
eventually inhibitors_are "sleep block"
udevadm control --start-exec-queue
wait $!
same "the file" "$(cat pool/file)" kept
has "the scrub" "$(through storage btrfs scrub status "$state/pool")" '^Status: +finished$'
same "the alert" "$(property alert ActiveState)" inactive
eventually inhibitors_are ""

step "an alert that cannot be stopped is only a warning"
close_pool
exits 0 pool key no-such-alert
has "the warning" "$output" no-such-alert
mountpoint -q pool
