# shellcheck shell=bash disable=SC2154
# A shielded child cannot read its parent through /proc, as root or as a user.

# The parent holds the canary in its environment, and so in its memory, and in
# an open file. It prints, for each way in, what its child came back with.
cat >parent <<'PARENT'
launch=("$@")
exec 7<<<canary-parent
read -ra stat </proc/$$/stat
start=${stat[49]} end=${stat[50]}
attempt() {
  case $("${launch[@]}" "${@:2}" 2>&1 7<&- | tr -d '\0') in
    *canary-parent*) echo "$1=found" ;;
    *"Permission denied"*) echo "$1=denied" ;;
    *) echo "$1=unclear" ;;
  esac
}
attempt environ cat /proc/$$/environ
attempt task cat /proc/$$/task/$$/environ
attempt mem dd if=/proc/$$/mem iflag=skip_bytes,count_bytes skip=$start count=$((end - start))
attempt fd cat /proc/$$/fd/7
PARENT

# attempts USER FLAG...
attempts() {
  setpriv --reuid="$1" --regid="$(id -g "$1")" --clear-groups \
    env -i "PATH=$PATH" CANARY_API_KEY=canary-parent bash parent "$hermex" run --profile code "${@:2}" | xargs
}

# Yama alone would keep a user out of mem, and hide what the shield does.
yama=/proc/sys/kernel/yama/ptrace_scope
if [ -e $yama ]; then
  afterwards sh -c "echo $(cat $yama) >$yama"
  echo 0 >$yama
fi

for user in root alice; do
  step "as $user"
  same "shield off" "$(attempts $user --shield off)" "environ=found task=found mem=found fd=found"
  denied="environ=denied task=denied mem=denied fd=denied"
  same "the profile's own shield" "$(attempts $user)" "$denied"
  same "supervised" "$(attempts $user --shield required --timeout 2m)" "$denied"
done
