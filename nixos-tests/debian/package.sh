# shellcheck shell=bash disable=SC2154
# The Debian package installs, does what the README says, and leaves nothing behind. NixOS has no such scenario.
PATH=/usr/sbin:/usr/bin

step "installing"
[ ! -e /usr/bin/hermex ] || fail "the guest already has a hermex"
# A fresh Debian has no manifest.
mv /etc/hermex/manifest.toml "$state"
afterwards mv "$state/manifest.toml" /etc/hermex
afterwards dpkg --purge hermex
dpkg --install /share/dist/*.deb
has "the version" "$(hermex version)" "^hermex [0-9.]+\+$(cat /share/dist/commit)"
has "AppArmor's profiles" "$(cat /sys/kernel/security/apparmor/profiles)" '^hermex \(unconfined\)$'

step "the main job"
same "a unit's child" "$(in_unit /usr/bin/hermex run --path /usr/bin env)" $'LC_ALL=C\nPATH=/usr/bin'

# readme HEADING LANGUAGE: the first such block of that section, as the package has it.
readme() { sed -n "/^## $1\$/,\$p" /usr/share/doc/hermex/README.md | sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/p" | sed -n '2,/^```$/p' | sed '$d'; }

step "the README's service"
afterwards systemctl daemon-reload
afterwards rm -rf /etc/systemd/system/report.service /etc/systemd/system-generators/hermex /etc/hermex/{report.token,services}
exits 0 bash -ec "$(readme "A service with secrets" sh)"
printed() { journal --unit report --output cat | grep -E '^[A-Z_]+='; }
printed_all() { printed | grep -q ^PATH=; }
eventually printed_all
same "its environment" "$(printed | sed 's/^PATH=.*/PATH/')" $'API_TOKEN=[redacted:API_TOKEN]\nLC_ALL=C\nPATH'

step "the README's coding agent, as a user"
install -d -o alice home home/project
example=$(readme "A coding agent" console)
exits 0 as_alice env -i -C home/project "PATH=$PATH" "HOME=$state/home" sh -ec "$(sed -n 's/^\$ //p' <<<"$example")"
same "its output" "$output" "$(grep -v '^\$ ' <<<"$example")"

step "only hermex has its AppArmor profile"
label=/proc/thread-self/attr/apparmor/current
same "a child in place" "$(as_alice hermex run cat $label)" unconfined
# shellcheck disable=SC2016 # the child's shell expands it
same "a keeper and its child" "$(as_alice hermex run --timeout 5m sh -c 'cat /proc/$PPID/attr/apparmor/current $0' $label)" $'hermex (unconfined)\nunconfined'
hermex wrap --hide /root -o wrapped -- cat $label
same "a wrapper that hides a path" "$(as_alice ./wrapped)" "hermex (unconfined)"

step "removing"
exits 0 dpkg --purge hermex
has "the warning" "$output" '/system-generators/hermex still needs /usr/bin/hermex'
lacks "AppArmor's profiles" "$(cat /sys/kernel/security/apparmor/profiles)" '^hermex '
same "what is left" "$(find /etc/apparmor.d /usr/bin /usr/share -maxdepth 2 -name '*hermex*')" ""
