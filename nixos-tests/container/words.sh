# shellcheck shell=bash disable=SC2034
# The scenarios' vocabulary.

manifest=/etc/hermex/manifest.toml
generator=/etc/systemd/system-generators/hermex

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# same WHAT GOT WANT
same() { [ "$2" = "$3" ] || fail "$1: got"$'\n'"$2"$'\n'"want"$'\n'"$3"; }

# has WHAT TEXT PATTERN: a line of TEXT matches the extended PATTERN.
has() { grep -Eq -- "$3" <<<"$2" || fail "$1: no line matches /$3/ in"$'\n'"$2"; }
lacks() { ! grep -Eq -- "$3" <<<"$2" || fail "$1: a line matches /$3/ in"$'\n'"$2"; }

# exits STATUS COMMAND...: leaves both output streams in $output.
exits() {
  local status=0
  output=$("${@:2}" 2>&1) || status=$?
  [ "$status" = "$1" ] || fail "${*:2}: status $status, want $1"$'\n'"$output"
}

# The limit only ends what hangs.
eventually() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    [ $SECONDS -lt $deadline ] || fail "still not true after 60s: $*"
    sleep 0.05
  done
}

# write FILE LINE...: the file is removed when the check ends.
write() {
  mkdir -p "$(dirname "$1")"
  afterwards rm -f "$1"
  printf '%s\n' "${@:2}" >"$1"
}

property() { systemctl show --value --property="$2" "$1"; }
property_is() { [ "$(property "$1" "$2")" = "$3" ]; }
# A process that was killed but not yet reaped does not count.
is_alive() { grep -Eqs '^State:\s+[RSD]' "/proc/$1/status"; }

# process_of UNIT PROGRAM: the oldest such process of the unit.
process_of() { pgrep --oldest --exact --cgroup "$(property "$1" ControlGroup)" "$2"; }

# journal ARGUMENT...: what came after the last mark, which is at the start of the check unless it sets another.
mark_journal() { journalctl --sync && cursor=$(journalctl --quiet --lines 0 --show-cursor | sed 's/^-- cursor: //'); }
journal() { journalctl --sync && journalctl --quiet --no-pager --all --output cat --after-cursor "$cursor" "$@"; }
journal_has() { grep -Eq -- "$2" <<<"$(journal --unit "$1")"; }

# service NAME SETTING...: writes a unit, which is stopped when the check ends.
service() {
  write "/etc/systemd/system/$1.service" '[Service]' "${@:2}"
  afterwards halt "$1"
}

# settings UNIT FILE SETTING...: writes a drop-in.
settings() { write "/etc/systemd/system/$1.service.d/$2.conf" '[Service]' "${@:3}"; }

# halt UNIT: stops it, also if it would not stop by itself.
halt() {
  systemctl stop --no-block "$1"
  timeout 5 systemctl stop "$1"
  systemctl kill --signal=KILL "$1"
  systemctl stop "$1"
}

# wrap UNIT FLAG...: installs the drop-in of `hermex unit`, and leaves its warnings in $output.
wrap() {
  output=$(hermex unit "${@:2}" "$1" 2>&1 >drop-in) || fail "hermex unit ${*:2} $1: $output"
  write "/etc/systemd/system/$1.service.d/zz-hermex.conf" "$(cat drop-in)"
  systemctl daemon-reload
}

# apply LINE...: makes those lines the manifest and applies it, until the check ends.
apply() {
  write $manifest "$@"
  afterwards hermex services remove
  exits 0 hermex services apply
}

# installed: lists all that `hermex services` has written, with checksums.
installed() {
  find $generator /etc/hermex/services /run/systemd/generator.early -type f -exec sha256sum {} + \
    -o -type l -printf '%p -> %l\n' 2>/dev/null | sort || true
}

# refused PATTERN: `hermex services apply` gives that reason and a hint, and changes nothing.
refused() {
  local before status=0
  before=$(installed)
  output=$(hermex services apply 2>&1 >/dev/null) || status=$?
  [ $status = 125 ] || fail "hermex services apply: status $status, want a refusal for /$1/"$'\n'"$output"
  has "the reason" "$(grep -Ev '^hermex: (hint|warning): ' <<<"$output")" "$1"
  has "the hint" "$output" '^hermex: hint: '
  same "what is installed after a refusal" "$(installed)" "$before"
}

# status_is UNIT STATE: leaves the service's entry in $entry. No other service may need anything done.
status_is() {
  local report status=0
  report=$(hermex services status --json) || status=$?
  entry=$(jq --arg name "$1.service" '.services[] | select(.name == $name)' <<<"$report")
  [ "$(jq -r .state <<<"$entry")" = "$2" ] || fail "the state of $1 is not $2 in"$'\n'"$report"
  same "the exit status for $2" $status "$([ "$2" = current ] && echo 0 || echo 1)"
}

# recorded NAME: waits for the environment that the script `record` saves, and prints it. Each is printed only once.
recorded() {
  eventually test -e "/dev/shm/record-$1"
  cat "/dev/shm/record-$1"
  rm "/dev/shm/record-$1"
}
