# shellcheck shell=bash disable=SC2154
# A unit's child has SIGPIPE as systemd set it.

sigpipe() {
  local mask
  mask=$(run_unit "$1" | sed -n 's/^SigIgn:\s*//p')
  echo $((16#$mask >> 12 & 1))
}

same "ignored, in place" "$(sigpipe show-signals)" 1
same "ignored, supervised" "$(sigpipe show-signals-supervised)" 1
same "with IgnoreSIGPIPE=false" "$(sigpipe show-signals-default)" 0
