#!/usr/bin/env bash
# Builds the container's Debian 13 tree, unless it is cached, and prints its folder.
# The tree holds only Debian's packages. What is under test is installed in a copy of it.
set -euo pipefail

cache=${XDG_CACHE_HOME:-$HOME/.cache}/hermex
tree=$cache/container-$(sha256sum <"$0" | cut -c1-12)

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

# The archive that the host's apt takes Debian from.
host_mirror() {
  # shellcheck disable=SC2016 # apt expands the field
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

build() {
  local mirror root
  [ -n "$(host_mirror)" ] || apt-get -qq update >&2
  mirror=$(host_mirror)
  if [ -z "$mirror" ]; then
    echo "container: the host's apt knows no Debian archive" >&2
    exit 1
  fi

  mkdir -p "$cache"
  work=$(mktemp -d "$cache/build.XXXXXX")
  trap 'rm -rf --one-file-system "$work"' EXIT
  root=$work/root
  apt-config dump Acquire::http Acquire::https Acquire::Retries \
    Acquire::Check-Date Acquire::Check-Valid-Until >"$work/apt.conf"

  echo "container: building the Debian 13 tree (once; kept in $tree)" >&2
  if ! mmdebstrap --mode=root --variant=apt --architectures=amd64 \
    --aptopt="$work/apt.conf" --include="${packages[*]}" \
    --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
    trixie "$root" "deb $mirror trixie main" >"$work/log" 2>&1; then
    tail -n 40 "$work/log" >&2
    exit 1
  fi

  rm -f "$root/etc/apt/apt.conf.d/99mmdebstrap" "$root/etc/apt/sources.list" "$root/etc/resolv.conf"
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
