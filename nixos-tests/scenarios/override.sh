# shellcheck shell=bash disable=SC2154
# Overriding one package changes the tool that runs, by every route.

versions() {
  run_unit show-version
  in_unit "$(command -v wrapped-version)"
  through storage cryptsetup --version
}

same "before" "$(versions | grep -c '^cryptsetup 2\.')" 3
switch_to override
same "after" "$(versions | grep -cx 'the other cryptsetup')" 3
has "another tool" "$(through storage btrfs --version)" '^btrfs-progs v'
