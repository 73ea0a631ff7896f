#!/usr/bin/env bash
# Usage: nixos-tests/debian/bootstrap.sh ROOT PACKAGE...
#
# Installs Debian 13 with those packages in a new folder, from the archive that the host's apt uses. It needs root.
set -euo pipefail

[ "$(id -u)" = 0 ] || { echo "bootstrap: installing Debian needs root" >&2 && exit 1; }
root=$1
shift

host_mirror() {
  # shellcheck disable=SC2016 # apt expands the field
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p
}

[ -n "$(host_mirror)" ] || apt-get -qq update >&2
mirror=$(host_mirror)
[ -n "$mirror" ] || { echo "bootstrap: the host's apt knows no Debian archive" >&2 && exit 1; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
apt-config dump Acquire::http Acquire::https Acquire::Retries Acquire::Check-Date Acquire::Check-Valid-Until >"$work/apt.conf"

# A root that is cut short is thrown away, so dpkg need not wait for the disk.
if ! mmdebstrap --mode=root --variant=apt --architectures=amd64 \
  --aptopt="$work/apt.conf" --dpkgopt=force-unsafe-io --include="$*" \
  --keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
  trixie "$root" "deb $mirror trixie main" >"$work/log" 2>&1; then
  tail -n 40 "$work/log" >&2
  exit 1
fi
rm -f "$root"/etc/{apt/apt.conf.d/99mmdebstrap,dpkg/dpkg.cfg.d/99mmdebstrap,apt/sources.list,resolv.conf}
