# shellcheck shell=bash disable=SC2154
# Prints what the generator costs beside a daemon-reload, and how that grows. It asserts no time.

rounds=7
extra=/usr/local/lib/systemd/system

loaded_units() { systemctl list-units --all --no-legend --state=loaded | wc -l; }

# write_units FOLDER FIRST LAST: each has the steps and the variables of a usual daemon.
write_units() {
  local number
  mkdir -p "$1"
  for ((number = $2; number <= $3; number++)); do
    # shellcheck disable=SC2016 # systemd expands them
    printf '%s\n' '[Service]' User=alice 'Environment=MODE=fast' EnvironmentFile=-/etc/default/cron PrivateTmp=yes \
      ExecStartPre=/bin/true 'ExecStart=/bin/sleep infinity $EXTRA_OPTS' 'ExecReload=/bin/kill -HUP $MAINPID' \
      >"$1/daemon-$number.service"
  done
}

# declare_units COUNT: each has a profile of its own. What apply has written is moved to /etc/hermex-COUNT.
declare_units() {
  mkdir -p /etc/hermex
  {
    echo '[services]'
    seq "$1" | sed 's/.*/daemon-& = "daemon-&"/'
    seq "$1" | sed 's/.*/[profiles.daemon-&]\nuse = ["service"]\ndeny = ["API_KEY"]/'
  } >"$manifest"
  exits 0 hermex services apply
  mv /etc/hermex "/etc/hermex-$1"
  mv "$generator" "/etc/hermex-$1/hermex"
}

# timed FILE COMMAND...: adds its time in microseconds to the file.
timed() {
  local start=${EPOCHREALTIME/./}
  "${@:2}"
  echo $((${EPOCHREALTIME/./} - start)) >>"$1"
}

# generate COUNT: only for this run is the generator in its place.
generate() {
  mv "/etc/hermex-$1" /etc/hermex
  mv /etc/hermex/hermex "$generator"
  [ "$1" = 50 ] || mv $extra.away $extra
  mkdir normal early late
  timed "times-$1" "$generator" "$PWD"/{normal,early,late}
  same "the drop-ins that start hermex" "$(grep -l '^ExecStart=.*hermex run ' early/*/zz-hermex.conf | wc -l)" "$1"
  rm -r normal early late
  [ "$1" = 50 ] || mv $extra $extra.away
  mv "$generator" /etc/hermex/hermex
  mv /etc/hermex "/etc/hermex-$1"
}

median() { sort -n "$1" | sed -n "$(((rounds + 1) / 2))p"; }
milliseconds() { echo "$(($(median "$1") / 1000)) ms"; }
ratio() { jq -n "$(median "$1") / $(median "$2") * 100 | round / 100"; }

measures() {
  local own round
  # Services are added until systemd has 300 units loaded. The first 50 of them are declared.
  own=$((300 - $(loaded_units)))
  [ $own -ge 50 ] || own=50
  write_units /etc/systemd/system 1 $own
  printf '%s\n' '[Unit]' "After=$(seq -s ' ' -f 'daemon-%g.service' $own)" >/etc/systemd/system/daemons.target
  systemctl start daemons.target
  declare_units 50
  write_units $extra $((own + 1)) $((own + 450))
  declare_units 500
  mv $extra $extra.away

  for ((round = 0; round < rounds; round++)); do
    timed times-reload systemctl daemon-reload
    generate 50
    generate 500
  done
  [ "$(loaded_units)" -ge 300 ] || fail "only $(loaded_units) units are loaded"

  figure "medians of $rounds rounds"
  figure "daemon-reload of $(loaded_units) units, without the generator: $(milliseconds times-reload)"
  figure "the generator, 50 services: $(milliseconds times-50), or $(ratio times-50 times-reload) times the reload"
  figure "the generator, 500 services: $(milliseconds times-500), or $(ratio times-500 times-50) times that for 50"
}

check "the generator's time" measures
