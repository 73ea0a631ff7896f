# shellcheck shell=bash disable=SC2154
# Build steps for wrappers. builders.nix sets hermex, launcher, manifest,
# profile and staticArch.

# hermexWrapCommand NAME COMMAND...
hermexWrapCommand() {
  local flags=(--manifest "$manifest" ${profile:+--profile "$profile"} -o "$out/bin/$1")
  shift
  mkdir -p "$out/bin"
  # hermex knows whether a static wrapper can hold the profile. Any other fault comes up again below.
  if [ -n "$staticArch" ] && "$hermex" wrap "${flags[@]}" --static --arch "$staticArch" -- "$@" 2>/dev/null; then
    return
  fi
  "$hermex" wrap "${flags[@]}" --launcher "$launcher" -- "$@"
}

# hermexWrapPackage BIN_OUTPUT "OUTPUT..." [PROGRAM...]
hermexWrapPackage() {
  local package=$1 outputs=$2 file name output folder
  local -A found=()
  shift 2

  for file in "$package"/sbin/* "$package"/bin/*; do
    if [ -f "$file" ] && [ -x "$file" ]; then
      found[${file##*/}]=$file
    fi
  done
  [ $# -gt 0 ] || set -- "${!found[@]}"
  if [ $# = 0 ]; then
    echo "hermex: $package has no program to wrap" >&2
    return 1
  fi
  for name; do
    if [ -z "${found[$name]-}" ]; then
      echo "hermex: $package has no program \"$name\"; fix the programs given to wrap" >&2
      return 1
    fi
    hermexWrapCommand "$name" "${found[$name]}"
  done

  # Units and desktop entries are left out: they start the unwrapped programs.
  for output in $outputs; do
    for folder in share/{man,bash-completion,fish,zsh}; do
      if [ -d "$output/$folder" ]; then
        mkdir -p "$out/$folder"
        cp -rsf --no-preserve=mode "$output/$folder/." "$out/$folder"
      fi
    done
  done
}
