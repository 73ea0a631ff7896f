# shellcheck shell=bash disable=SC2034
# Boots, enters and removes a container. Each function takes the FOLDER that holds all of one container:
# its changes to the cached tree, its console's log, and a link to its cgroup.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hermex

# make_packages FOLDER: fills it with the .deb and the tarball.
make_packages() {
  if [ -n "${HERMEX_DIST-}" ]; then
    cp -rT "$HERMEX_DIST" "$1"
  else
    "$here/../../.ci/dist" "$1" amd64 >/dev/null
  fi
}

# create FOLDER TREE PACKAGES: boots a new container, and installs the .deb in it.
create() {
  mkdir -p "$1"/{changes,overlay,root}
  ln -s "$2" "$1/tree"
  ln -s "$3" "$1/dist"
  boot "$1" && inside "$1" sh -c 'dpkg --install /dist/hermex_*_amd64.deb >/dev/null' </dev/null
}

# nspawn FOLDER CGROUP...: becomes systemd-nspawn. The tree is mounted in a namespace that ends with it.
nspawn() {
  local cgroup
  for cgroup in "${@:2}"; do
    echo $BASHPID >"$cgroup/cgroup.procs"
  done
  cd "$1" || return
  # The calls for Landlock and keyrings are open to a service on a real machine, and closed by nspawn's default.
  SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 SYSTEMD_NSPAWN_LOCK=0 exec setsid unshare --mount sh -ec \
    'mount -t overlay -o lowerdir=tree,upperdir=changes,workdir=overlay overlay root && exec "$@"' sh \
    systemd-nspawn --boot --directory=root --machine="${2##*/}" --hostname=container --register=no --keep-unit \
    --private-network --resolv-conf=off --timezone=off --link-journal=no --console=read-only \
    --system-call-filter='landlock_create_ruleset landlock_add_rule landlock_restrict_self @keyring' \
    --bind-ro="$here:/tests" --bind-ro="$1/dist:/dist"
}

# boot FOLDER
boot() {
  local deadline=$((SECONDS + 120)) unified cgroups
  unified=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
  cgroups=("$(mktemp -d "${unified:?the host has no cgroup2}/hermex-XXXXXX")")
  # On a host that has both versions of cgroups, nspawn also uses the hierarchy named systemd.
  if [ -e /sys/fs/cgroup/systemd/tasks ]; then
    cgroups+=("/sys/fs/cgroup/systemd/${cgroups[0]##*/}")
    mkdir "${cgroups[1]}"
  fi
  printf '%s\n' "${cgroups[@]}" >"$1/cgroups"
  (nspawn "$1" "${cgroups[@]}") </dev/null >>"$1/console.log" 2>&1 &
  disown
  until has_booted "$1"; do
    if [ ! -e /proc/$! ] || [ $SECONDS -ge $deadline ]; then
      echo "container: it did not boot. The console's last lines are:" >&2
      tail -n 30 "$1/console.log" >&2
      return 1
    fi
    sleep 0.1
  done
}

has_booted() { [[ $(enter "$1" systemctl is-system-running 2>/dev/null) =~ ^(running|degraded)$ ]]; }

# manager FOLDER: prints the host's id for the container's systemd.
manager() {
  local pid
  while read -r pid; do
    grep -Eq '^NSpid:.*\s1$' "/proc/$pid/status" && echo "$pid" && return
  done 2>/dev/null <"$(head -n 1 "$1/cgroups" 2>/dev/null)/payload/init.scope/cgroup.procs"
  return 1
}

# enter FOLDER COMMAND...: runs it in the container's namespaces.
enter() {
  local pid
  pid=$(manager "$1") && nsenter --target "$pid" --all env -i PATH=/usr/bin "TERM=${TERM-dumb}" "${@:2}"
}

# inside FOLDER [FLAG...] COMMAND...: runs it as a service, and so with no more rights than the container has.
inside() {
  enter "$1" systemd-run --quiet --wait --pipe --collect --expand-environment=no --uid=root \
    --property=IgnoreSIGPIPE=no --working-directory=/root "${@:2}"
}

is_empty() { grep -qx 'populated 0' "$(head -n 1 "$1/cgroups")/cgroup.events"; }

# await_empty FOLDER
await_empty() {
  local deadline=$((SECONDS + 120))
  until is_empty "$1"; do
    [ $SECONDS -lt $deadline ] || return 1
    sleep 0.05
  done
}

# pull_plug FOLDER: ends every process in the container's cgroup, and removes that.
pull_plug() {
  local cgroups
  [ -e "$1/cgroups" ] || return 0
  mapfile -t cgroups <"$1/cgroups"
  if [ -d "${cgroups[0]}" ]; then
    echo 1 >"${cgroups[0]}/cgroup.kill"
    await_empty "$1"
    find "${cgroups[@]}" -depth -type d -delete
  fi
  rm -rf "/run/systemd/nspawn/propagate/${cgroups[0]##*/}" "$1/cgroups"
}

# boot_again FOLDER
boot_again() {
  enter "$1" systemctl --no-block poweroff || true # the shutdown may end systemctl itself
  await_empty "$1" && pull_plug "$1" && boot "$1"
}

# destroy FOLDER
destroy() { pull_plug "$1" && rm -rf --one-file-system "$1"; }
