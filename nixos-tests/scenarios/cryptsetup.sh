# shellcheck shell=bash disable=SC2154
# LUKS with the passphrase as a credential on stdin, and nowhere else.

make_key
afterwards systemctl stop vault-open
afterwards udevadm control --start-exec-queue
passphrase=$(cat "$state/key")
printf %s "$passphrase" >"$state/wrong-key"

step "format"
systemctl start vault-format
exits 4 through storage cryptsetup status vault

step "a key that lacks only the last newline is wrong"
exits 1 systemctl start vault-wrong-key
same "cryptsetup's status" "$(property vault-wrong-key ExecMainStatus)" 2

step "open"
# With udev paused, cryptsetup waits after it has used the key, and can be inspected.
udevadm settle
udevadm control --stop-exec-queue
systemctl start --no-block vault-open
eventually grep -qsx vault /sys/block/dm-0/dm/name
exposed=$(for pid in $(unit_pids vault-open); do cat "/proc/$pid/cmdline" "/proc/$pid/environ"; done | tr '\0' '\n')
udevadm control --start-exec-queue
has "the unit's processes" "$exposed" '^--stdin-credential$'
has "the unit's processes" "$exposed" '^LC_ALL=C$'
lacks "the unit's processes" "$exposed" "$passphrase|canary-api"
eventually property_is vault-open ActiveState active

step "status"
exits 0 through storage cryptsetup status vault
has "the status" "$output" '^/dev/mapper/vault is active'
has "the status" "$output" 'device: +/dev/vdb$'

step "close"
udevadm settle
systemctl stop vault-open
exits 4 through storage cryptsetup status vault

step "the passphrase was not logged"
logged=$(journal --since "@$started" --output verbose && systemctl show vault-open)
has "the journal" "$logged" 'No key available with this passphrase'
lacks "the journal" "$logged" "$passphrase"
