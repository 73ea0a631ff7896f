# shellcheck shell=bash disable=SC2154
# A btrfs RAID1 on two LUKS disks survives damage to one copy.
# Time limit: 900 seconds.

scrubbed() { through storage btrfs scrub start -B -R "$state/pool"; }

step "create and write"
make_pool
mount_pool
seq -f 'hermex-data-%08g' 20000 >"$state/data"
checksum=$(sha256sum <"$state/data")
cp "$state/data" "$state/pool/data"
through storage umount "$state/pool"

step "damage the copy on the second disk"
offset=$(grep --text --byte-offset --only-matching --max-count=1 hermex-data-00000001 /dev/mapper/pool1 | cut -d: -f1)
through storage dd if=/dev/urandom of=/dev/mapper/pool1 bs=4096 count=4 seek=$((offset / 4096)) conv=fsync status=none

step "scrub repairs it"
mount_pool
report=$(scrubbed)
has "the first scrub" "$report" '\scorrected_errors: [1-9]'
has "the first scrub" "$report" 'uncorrectable_errors: 0$'
through storage btrfs filesystem sync "$state/pool"
has "the second scrub" "$(scrubbed)" 'csum_errors: 0$'

step "snapshot, close, reopen"
through storage btrfs subvolume snapshot -r "$state/pool" "$state/pool/snapshot"
close_pool
[ ! -e /dev/mapper/pool0 ] || fail "the disks are still open"
open_pool
mount_pool
same "the file" "$(sha256sum <"$state/pool/data")" "$checksum"
same "the snapshot" "$(sha256sum <"$state/pool/snapshot/data")" "$checksum"
