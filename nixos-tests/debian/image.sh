#!/usr/bin/env bash
# Builds the Debian 13 guest image, unless it is cached, and prints its folder.
# The image holds only Debian's packages and the boot unit: what is under test
# reaches the guest through a share, so the image seldom needs rebuilding.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hermex
key=$(cat "$here/image.sh" "$here/bootstrap.sh" "$here/scenarios.service" | sha256sum | cut -c1-12)
image=$cache/guest-$key

packages=(
  systemd-sysv dbus dbus-user-session libpam-systemd polkitd udev kmod
  linux-image-amd64 initramfs-tools fdisk
  apparmor cryptsetup-bin btrfs-progs nut-server nut-client smartmontools ethtool curl git jq nginx openssl restic socat
)
# These would only compete with the scenarios for an emulated processor.
masked=(
  apparmor.service getty.target serial-getty@.service nut.target nut-server.service nut-monitor.service
  nut-driver.target nut-driver-enumerator.path nut-driver-enumerator.service
  smartmontools.service apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer
  e2scrub_all.timer e2scrub_reap.service fstrim.timer
)

build() {
  local root unit
  mkdir -p "$cache"
  work=$(mktemp -d "$cache/build.XXXXXX")
  trap 'rm -rf --one-file-system "$work"' EXIT
  root=$work/root
  mkdir "$work/image"

  echo "guest: building the Debian 13 image (once; kept in $image)" >&2
  "$here/bootstrap.sh" "$root" "${packages[@]}"
  echo guest >"$root/etc/hostname"
  echo '127.0.0.1 localhost guest' >"$root/etc/hosts"
  echo 'share /share 9p trans=virtio,version=9p2000.L,msize=512000,ro 0 0' >"$root/etc/fstab"
  mkdir "$root/share"
  chroot "$root" useradd --create-home --uid 1000 alice
  cp "$here/scenarios.service" "$root/etc/systemd/system/"
  mkdir -p "$root/etc/systemd/system/multi-user.target.wants"
  ln -s ../scenarios.service "$root/etc/systemd/system/multi-user.target.wants/"
  for unit in "${masked[@]}"; do
    ln -sfn /dev/null "$root/etc/systemd/system/$unit"
  done
  # Not masked, since a scenario starts it.
  rm "$root/etc/systemd/system/multi-user.target.wants/nginx.service"

  # The imitation of nixpkgs makes its packages from these.
  mkdir "$work/image/programs"
  (cd "$root" && cp -a --parents usr/bin usr/sbin usr/lib/nut "$work/image/programs")
  mv "$root"/boot/vmlinuz-* "$work/image/kernel"
  mv "$root"/boot/initrd.img-* "$work/image/initrd"
  mkfs.ext4 -q -d "$root" "$work/image/root.img" 2G >&2
  mv -T "$work/image" "$image"
}

[ -d "$image" ] || build
echo "$image"
