#!/usr/bin/env bash
# Builds the container's Debian 13 tree, unless it is cached, and prints its folder.
# The tree holds only Debian's packages. What is under test is installed in a copy of it.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/hermex
bootstrap=$(dirname "$0")/../debian/bootstrap.sh
tree=$cache/container-$(cat "$0" "$bootstrap" | sha256sum | cut -c1-12)

packages=(
  systemd-sysv dbus dbus-user-session libpam-systemd procps
  nginx openssh-server openssh-client postgresql redis-server cron curl jq openssl socat
  dbus-tests iproute2 rclone restic
)
# The scenarios start what they need, and the rest would only compete with them.
disabled=(nginx.service ssh.service postgresql.service redis-server.service cron.service)
masked=(
  getty.target console-getty.service apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer fstrim.timer
)

build() {
  local root
  mkdir -p "$cache"
  work=$(mktemp -d "$cache/build.XXXXXX")
  trap 'rm -rf --one-file-system "$work"' EXIT
  root=$work/root

  echo "container: building the Debian 13 tree (once; kept in $tree)" >&2
  "$bootstrap" "$root" "${packages[@]}"
  echo container >"$root/etc/hostname"
  echo '127.0.0.1 localhost container' >"$root/etc/hosts"
  echo LANG=C.UTF-8 >"$root/etc/locale.conf"
  chroot "$root" useradd --create-home --uid 1000 --password '*' alice
  systemctl --root="$root" --quiet disable "${disabled[@]}" >&2
  systemctl --root="$root" --quiet mask "${masked[@]}" >&2
  mv -T "$root" "$tree"
}

[ -d "$tree" ] || build
echo "$tree"
