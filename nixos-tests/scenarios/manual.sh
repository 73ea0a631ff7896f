# shellcheck shell=bash disable=SC2154,SC2034
# The encrypted pool of nixos-tests/examples unlocks, mounts, scrubs and closes.

step "prepare the disks and the key"
afterwards udevadm settle
afterwards wipefs --all /dev/vdb /dev/vdc
sfdisk --quiet --label gpt --wipe always /dev/vdb <<<name=pool-a
sfdisk --quiet --label gpt --wipe always /dev/vdc <<<name=pool-b
disks=(/dev/disk/by-partlabel/pool-a /dev/disk/by-partlabel/pool-b)
udevadm wait --settle --timeout 120 "${disks[@]}"
make_pool
close_pool
install -D -m 600 key /var/lib/keys/pool

step "unlock and mount"
switch_to manual
afterwards systemctl stop pool-scrub.timer pool-unlock-a pool-unlock-b
systemctl start pool
same "the mount" "$(findmnt --noheadings --output FSTYPE /pool)" btrfs

step "scrub"
systemctl start pool-scrub
has "the scrub" "$(in_unit "$(command -v btrfs)" scrub status /pool)" '^Status: +finished$'
same "the timer" "$(property pool-scrub.timer ActiveState)" active

step "closing a disk unmounts first"
systemctl stop pool-unlock-a pool-unlock-b
exits 1 findmnt /pool
exits 4 through storage cryptsetup status pool-a
exits 4 through storage cryptsetup status pool-b
