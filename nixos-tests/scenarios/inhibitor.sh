# shellcheck shell=bash disable=SC2154
# A logind lock lasts exactly as long as the child.

afterwards systemctl stop awake
same "before" "$(inhibitors)" ""

step "a unit holds the lock until it stops"
systemctl start awake
eventually inhibitors_are "sleep block"
systemctl stop awake
eventually inhibitors_are ""

step "kill -9 of hermex releases the lock and ends the child"
# Outside a unit, so that systemd does not do the cleaning up.
# shellcheck disable=SC2016
env -i "${hostile[@]}" "$hermex" run --inhibit sleep:idle /bin/sh -c 'echo $$ >child; exec sleep 600' &
launcher=$!
eventually test -s child
has "while the child runs" "$(inhibitors)" '^(sleep:idle|idle:sleep) block$'
kill -9 $launcher
eventually inhibitors_are ""
eventually test ! -e "/proc/$(cat child)"

step "logind refuses an ordinary user, and nothing starts"
install -d -o alice alice
exits 125 in_unit --uid=alice "$hermex" run --inhibit sleep touch "$state/alice/started"
has "the refusal" "$output" '^hermex: .*(logind|inhibit)'
has "the refusal" "$output" '^hermex: hint: .*polkit'
[ ! -e alice/started ] || fail "the child started without the lock"
in_unit --uid=alice "$hermex" run touch "$state/alice/started"
[ -e alice/started ] || fail "the child cannot leave its mark"
