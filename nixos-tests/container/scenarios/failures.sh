# shellcheck shell=bash disable=SC2154
# When something goes wrong, a declared service runs wrapped or not at all, and the others go on.

# shellcheck source=nixos-tests/container/demo.sh
source "$here/demo.sh"

# outgrows SETTING: the unit gains a setting with which it cannot be wrapped.
outgrows() {
  demo_unit demo
  demo_unit other
  apply '[services]' 'demo = "demo"' 'other = "demo"' "${demo_profile[@]}"
  settings demo later "$1"
  systemctl daemon-reload
  does_not_start demo
  eventually journal_has demo "hermex.*${1%%=*}="
  systemctl start other
  ran_wrapped other
  status_is demo broken
  has "the reason" "$(jq -r .reason <<<"$entry")" "${1%%=*}="
  if hermex services apply; then
    echo "apply has accepted it" && return 1
  fi

  rm /etc/systemd/system/demo.service.d/later.conf
  systemctl daemon-reload
  systemctl restart demo
  ran_wrapped demo
}

runs_if_not_required() {
  demo_unit demo
  apply '[services]' 'demo = { profile = "demo", required = false }' "${demo_profile[@]}"
  systemctl start demo
  ran_wrapped demo
  settings demo later TasksMax=4
  systemctl daemon-reload
  systemctl restart demo
  ran_unwrapped demo
  eventually journal_has demo 'hermex.*TasksMax='
  eventually journal_has demo 'unwrapped|without hermex'
  status_is demo broken
}

# spoiled COMMAND...: that is done to an env file of two running services.
spoiled() {
  local services=('[services]' 'demo = "demo"' 'other = { profile = "demo", required = false }' "${demo_profile[@]}" 'env_file = ["/etc/demo.env"]')
  demo_unit demo
  demo_unit other
  write /etc/demo.env A=made-up
  settings demo stop 'RemainAfterExit=yes' 'ExecStop=/usr/bin/touch /run/demo.saved'
  afterwards rm -f /run/demo.saved
  apply "${services[@]}"
  systemctl start demo other
  ran_wrapped other
  "$@"
  systemctl stop demo
  [ -e /run/demo.saved ] || fail "the step for stopping has not run"
  systemctl start demo # a simple service counts as started once hermex is
  eventually systemctl --quiet is-failed demo
  eventually journal_has demo 'hermex.*(demo\.env|env file)'
  status_is demo broken
  refused 'demo\.env'
  systemctl restart other
  ran_unwrapped other
  eventually journal_has other 'runs unwrapped'
}

# typo LINE: the manifest gains it after an apply.
typo() {
  demo_unit demo
  apply_demo
  echo "$1" >>"$manifest"
  refused "manifest\.toml.*\b$(wc -l <"$manifest")\b"
  systemctl daemon-reload
  systemctl restart demo
  ran_wrapped demo
}

# small_disk FOLDER OPTIONS
small_disk() {
  mkdir -p "$1"
  mount -t tmpfs -o "mode=755,$2" tmpfs "$1"
  afterwards umount "$1"
}

# The disk gains a page at a time, so that apply runs out of room at each of its writes.
full_disk() {
  local services=('[services]' 'demo = "demo"' 'other = "demo"') before failures=0
  small_disk /etc/hermex size=128k
  demo_unit demo
  demo_unit other
  apply "${services[@]}" "${demo_profile[@]}" 'set.ROUND = "old"'
  write "$manifest" "${services[@]}" "${demo_profile[@]}" 'set.ROUND = "new"'
  before=$(installed; find /etc/hermex | sort)
  ! cat /dev/zero >/etc/hermex/ballast
  until output=$(hermex services apply 2>&1); do
    has "the reason" "$output" '[Nn]o space left'
    systemctl daemon-reload
    same "what is installed" "$(installed; find /etc/hermex ! -name ballast | sort)" "$before"
    systemctl reset-failed demo || true
    systemctl restart demo
    ran_wrapped demo
    has "the environment" "$seen" '^ROUND=old$'
    [ -s /etc/hermex/ballast ] || fail "apply fails on an empty disk too"
    truncate --size=-4096 /etc/hermex/ballast
    failures=$((failures + 1))
  done
  [ $failures -gt 0 ] || fail "apply succeeded on a full disk"
  systemctl restart demo
  has "the environment" "$(recorded demo)" '^ROUND=new$'
}

no_room_for_the_generator() {
  small_disk "${generator%/*}" nr_inodes=1
  demo_unit demo
  write "$manifest" '[services]' 'demo = "demo"' "${demo_profile[@]}"
  afterwards hermex services remove
  systemctl daemon-reload
  refused '[Nn]o space left'
}

hermex_is_gone() {
  demo_unit demo
  apply_demo
  mv /usr/bin/hermex /usr/bin/hermex.away
  afterwards mv /usr/bin/hermex.away /usr/bin/hermex
  does_not_start demo
  systemctl daemon-reload
  does_not_start demo
  eventually journal_has demo hermex
}

check "a service that gains TasksMax=4 does not start, and the journal says why" outgrows TasksMax=4
check "a service that gains RootDirectory= does not start, and the journal says why" outgrows RootDirectory=/srv
check "with required = false it runs unwrapped, and the journal says so" runs_if_not_required
check "a spoiled env file skips no stop, and locks nobody out" spoiled sed -i 's/=/="/' /etc/demo.env
check "nor does a missing one" spoiled rm /etc/demo.env
check "a misspelt key in the manifest stops no service" typo 'alow = ["TZ"]'
check "a missing bracket in the manifest stops no service" typo '[profiles.next'
check "a full disk during apply leaves the old state" full_disk
check "a first apply with no room for the generator leaves nothing" no_room_for_the_generator
check "without the hermex program, a required service does not start" hermex_is_gone
