# shellcheck shell=bash disable=SC2154
# `hermex services` applies, reports and removes, from the .deb and from the tarball.

# shellcheck source=nixos-tests/container/demo.sh
source "$here/demo.sh"

files() { find /etc /run/systemd/generator* \( -type f -o -type l -o -path '*hermex*' \) | sort; }

goes_through_its_states() {
  demo_unit demo
  systemctl start demo
  ran_unwrapped demo
  write "$manifest" '[services]' 'demo = "demo"' "${demo_profile[@]}"
  status_is demo apply

  apply_demo
  has "what apply says" "$output" 'restart.*demo|demo.*restart'
  [ -x "$generator" ] || fail "there is no generator"
  [ -s /run/systemd/generator.early/demo.service.d/zz-hermex.conf ] || fail "there is no drop-in"
  status_is demo restart
  systemctl restart demo
  ran_wrapped demo
  status_is demo current
  same "the entry" "$(jq -r '"\(.profile) \(.source)"' <<<"$entry")" "demo services"

  # Neither a reload nor an apply that changes nothing calls for a restart.
  systemctl daemon-reload
  exits 0 hermex services apply
  status_is demo current

  echo 'set.ROUND = "second"' >>"$manifest"
  status_is demo apply
  exits 0 hermex services apply
  status_is demo restart
  systemctl restart demo
  has "the environment" "$(recorded demo)" '^ROUND=second$'
  status_is demo current
}

names_unwrapped_keys() {
  local report
  demo_unit demo
  write /etc/default/other DB_PASSWORD=made-up
  service other EnvironmentFile=/etc/default/other 'ExecStart=/bin/sleep infinity'
  service third Environment=API_TOKEN=made-up 'ExecStart=/bin/sleep infinity'
  apply_demo
  report=$(hermex services status --json)
  same "the unwrapped services" "$(jq -r '.unwrapped[] | "\(.name) \(.variables | join(" "))"' <<<"$report" | sort)" \
    $'other.service DB_PASSWORD\nthird.service API_TOKEN'
  lacks "the report" "$report" made-up
}

takes_a_list() {
  demo_unit demo
  apply '[services]' 'demo = ["demo", "extra"]' "${demo_profile[@]}" '[profiles.extra]' 'set.EXTRA = "1"'
  systemctl start demo
  ran_wrapped demo
  has "the environment" "$seen" '^EXTRA=1$'
}

remove_leaves_nothing() {
  local before
  demo_unit demo
  write "$manifest"
  systemctl daemon-reload
  before=$(files)
  apply_demo
  systemctl start demo
  ran_wrapped demo
  exits 0 hermex services remove
  same "the files that differ" "$(comm -3 <(files) - <<<"$before")" ""
  systemctl restart demo
  ran_unwrapped demo
}

from_the_tarball() {
  afterwards dpkg --install /dist/hermex_*_amd64.deb
  dpkg --purge hermex
  afterwards find /usr/local -name 'hermex*' -prune -exec rm -r {} +
  tar -C /usr/local --strip-components=1 -xf /dist/hermex-*-linux-amd64.tar.gz
  hash -r
  goes_through_its_states
  has "the command" "$(property demo ExecStart)" 'path=/usr/local/bin/hermex '
}

check "status says apply, then restart, then current" goes_through_its_states
check "status names unwrapped services that have keys" names_unwrapped_keys
check "a service takes a list of profiles" takes_a_list
check "remove leaves nothing" remove_leaves_nothing
check "the same works from the tarball in /usr/local" from_the_tarball
