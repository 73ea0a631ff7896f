# shellcheck shell=bash disable=SC2154
# A changed profile restarts the units that use it, and no others.

# shellcheck disable=SC2016
text='100% %n $HOME ${HOME} "double" '\''single'\'' back\slash'$'\ttab\nnewline é ;'
tuned_environment() {
  local pid
  pid=$(property tuned MainPID)
  eventually grep -qx sleep "/proc/$pid/comm"
  sort --zero-terminated "/proc/$pid/environ" | tr '\0' '|'
}

afterwards systemctl stop alert tuned
systemctl start alert tuned
bystander=$(property alert InvocationID)
same "before" "$(tuned_environment)" "LC_ALL=C|PATH=$clean_path|TEXT=$text|"

switch_to switch
same "after" "$(tuned_environment)" "LC_ALL=C|LEVEL=2|PATH=$clean_path|TEXT=$text|"
same "the other unit's invocation" "$(property alert InvocationID)" "$bystander"
has "the system's manifest" "$(through tuned env)" '^LEVEL=2$'
