# shellcheck shell=bash disable=SC2154
# Build steps that add hermex's drop-ins to a folder of units. builders.nix sets
# units, hermex, launcher and searchPath.

cp -rP --no-preserve=mode "$units/." "$out"

# hermexDropIn SERVICE ORIGIN FLAG...
hermexDropIn() {
  local folder=$out/$1.d text target
  if ! text=$("$hermex" unit --unit-path "$out" --search-path "$searchPath" --launcher "$launcher" "${@:3}" -- "$1"); then
    echo "hermex: hint: fix $2" >&2
    return 1
  fi
  [[ $text == *'[Service]'* ]] || return 0
  if [ -L "$folder" ]; then
    target=$(realpath "$folder")
    rm "$folder"
    cp -rs --no-preserve=mode "$target" "$folder"
  fi
  mkdir -p "$folder"
  printf '%s\n' "$text" >"$folder/zz-hermex.conf"
}
