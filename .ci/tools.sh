# shellcheck shell=bash
# The scripts in this folder source this file, so that each tool's version is pinned in one place.

# go_tool NAME installs a tool, and prints the path of its program.
go_tool() {
  local package folder=${XDG_CACHE_HOME:-$HOME/.cache}/hermex/bin
  case $1 in
  actionlint) package=github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 ;;
  golangci-lint) package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2 ;;
  nfpm) package=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0 ;;
  esac
  # conda-forge has the linters ready-built, which saves minutes on a machine with no build cache.
  if [[ $1 == *lint ]] && command -v micromamba >/dev/null; then
    local prefix=${folder%/*}/$1-${package##*@v}
    if [ -x "$prefix/bin/$1" ] ||
      micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$1=${package##*@v}" >&2; then
      echo "$prefix/bin/$1"
      return
    fi
  fi
  GOBIN=$folder go install "$package" && echo "$folder/$1"
}
