# shellcheck shell=bash
# Sourced by the scripts that run Nix without nixpkgs.

nixpkgs_lib=${NIXPKGS_LIB:-${XDG_CACHE_HOME:-$HOME/.cache}/hermex/nixpkgs.lib}
# Either nixpkgs' lib folder itself or a folder that holds it.
[ -e "$nixpkgs_lib/modules.nix" ] || nixpkgs_lib=$nixpkgs_lib/lib

have_nixpkgs_lib() { [ -e "$nixpkgs_lib/modules.nix" ]; }

# install_debian_packages NAME...: those that are missing.
install_debian_packages() {
  local name missing=()
  for name; do
    # shellcheck disable=SC2016 # dpkg expands the field
    [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$name" 2>/dev/null)" = installed ] || missing+=("$name")
  done
  if [ ${#missing[@]} != 0 ]; then
    echo "installing ${missing[*]}"
    apt-get -qq update
    DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
  fi
}

# open_sandbox CHECKOUT PROGRAMS RUN_GO_TESTS
#
# Sets $work to a new folder with a copy of the checkout (source), the imitation
# (imitation) and a Nix store of its own, and points Nix there. Packages are made
# from PROGRAMS/usr. The store is new each time because those inputs are not in
# any hash.
open_sandbox() {
  local checkout=$1 programs=$2 run_go_tests=$3
  if [ -n "${NIXPKGS_LIB-}" ] && ! have_nixpkgs_lib; then
    echo "NIXPKGS_LIB does not name a copy of nixpkgs' lib" >&2
    exit 1
  fi

  # Not TMPDIR: the guest gets the store under the same name, on its disk.
  work=$(mktemp -d /var/tmp/hermex.XXXXXX)
  trap close_sandbox EXIT
  chmod 755 "$work"
  mkdir "$work/source" "$work/conf" "$work/tmp"
  tar -C "$checkout" -c --exclude=./.git --exclude=./dist --exclude=./vendor --exclude='./result*' . | tar -C "$work/source" -x
  cp -r "$checkout/nixos-tests/imitation" "$work/imitation"
  if have_nixpkgs_lib; then
    cp -rL --no-preserve=mode "$nixpkgs_lib" "$work/imitation/lib"
  fi

  (cd "$work/source" && go mod download)
  cat >"$work/imitation/host.json" <<JSON
{
  "programs": "$programs",
  "runGoTests": $run_go_tests,
  "goRoot": "$(go env GOROOT)",
  "goEnv": $(go env -json GOCACHE GOMODCACHE)
}
JSON

  echo '{"version": 2, "flakes": []}' >"$work/conf/registry.json"
  cat >"$work/conf/nix.conf" <<CONF
experimental-features = nix-command flakes
flake-registry = $work/conf/registry.json
substituters =
build-users-group =
sandbox = false
fsync-metadata = false
max-jobs = 2
CONF
  export NIX_REMOTE=local NIX_STORE_DIR=$work/store NIX_STATE_DIR=$work/state NIX_LOG_DIR=$work/log
  export NIX_CONF_DIR=$work/conf NIX_USER_CONF_FILES=$work/conf/nix.conf TMPDIR=$work/tmp
}

close_sandbox() {
  chmod -R u+w "$work"
  rm -rf "$work"
}
