# shellcheck shell=bash disable=SC2154
# A user's services, behind hermex by the option and by `hermex unit --user`.

runtime=/run/user/1000
own=(as_alice env -i HOME=/home/alice "XDG_RUNTIME_DIR=$runtime" "PATH=$PATH")
afterwards systemctl stop user@1000
systemctl start user@1000

step "by the option"
"${own[@]}" systemctl --user start own
seen="KEPT=kept LC_ALL=C PATH=$(own_path /etc/systemd/user/own.service)"
same "the steps" "$(cat $runtime/own.out)" "pre $seen"$'\n'"start $seen"

step "by hermex unit: every line gives its program the same arguments as before"
folder=/home/alice/.config/systemd/user
afterwards rm -rf /home/alice/.config
"${own[@]}" mkdir -p $folder/lines@.service.d
sed "s|\bcat /|$(command -v cat) /|" "$here/lines.service" >$folder/lines@.service
lines() {
  rm -f $runtime/lines.out
  "${own[@]}" systemctl --user daemon-reload
  "${own[@]}" systemctl --user start lines@a-b
  tr '\0' '|' <$runtime/lines.out
}
before=$(lines)
has "the arguments" "$before" 'other-a-b\|.*\|two\|words\|two words\|'
has "the environment" "$before" 'CANARY_API_KEY=canary'
"${own[@]}" "$hermex" unit --user lines@ >$folder/lines@.service.d/zz-hermex.conf 2>warnings
has "the warning" "$(cat warnings)" 'drops these variables of lines@.service: CANARY_API_KEY HOME LOGNAME USER XDG_RUNTIME_DIR$'
has "the warning" "$(cat warnings)" ':12\) leaves .WORDS to its program'
after=$(lines)
same "the arguments" "${after%%environment:*}" "${before%%environment:*}"
same "the environment" "${after##*environment:}" "LC_ALL=C|PATH=$clean_path:/nonexistent:/bin|"
