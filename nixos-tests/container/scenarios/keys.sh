# shellcheck shell=bash disable=SC2154,SC2016
# A service starts without an optional secret that is absent, and keeps a record that it cannot read.

# behind WAY KEY...: puts the service job under a profile with those keys, by `hermex services` or `hermex unit`.
behind() {
  if [ "$1" = services ]; then
    apply '[services]' 'job = "job"' '[profiles.job]' 'use = ["service"]' "${@:2}"
  else
    write "$manifest" '[profiles.job]' 'use = ["service"]' "${@:2}"
    wrap job --profile job
  fi
}

# says LINE: a run of the service prints that, and hermex has nothing to add.
says() {
  mark_journal
  systemctl start job
  eventually journal_has job '^job: '
  same "the journal" "$(journal --unit job | grep -E '^(job|hermex): ')" "job: $1"
}

# The folder is closed, so the service's user cannot tell whether the file is there.
optional_secrets() {
  afterwards rm -rf /etc/job
  install -d -m 700 /etc/job
  write /usr/local/lib/job 'echo "job: ${A-unset} ${B-unset}"'
  service job Type=oneshot DynamicUser=yes ImportCredential=b 'ExecStart=/bin/sh /usr/local/lib/job' ExecStopPost=/bin/true
  behind "$@" 'secrets.A = { file = "/etc/job/a", optional = true }' 'secrets.B = { credential = "b", optional = true }'
  lacks "the warnings" "$output" 'does not (exist|load)'
  says 'unset unset'
  write /etc/job/a made-up-a
  write /etc/credstore/b made-up-b
  says 'made-up-a made-up-b'
}

keeps_a_record() {
  local file=/var/log/job/record.jsonl
  afterwards rm -rf /var/log/job /var/log/private/job
  write /usr/local/lib/job "if grep -qs launch $file; then echo 'job: read'; else echo 'job: not read'; fi"
  service job Type=oneshot "$@" 'ExecStart=/bin/sh /usr/local/lib/job'
  write "$manifest" '[services]' 'job = "job"' '[profiles.job]' 'use = ["service"]' "record = '$file'"
  refused 'keeps the service from writing the record'
  settings job logs LogsDirectory=job
  behind services "record = '$file'"
  says 'not read'
  says 'not read'
  same "the statuses" "$(hermex log --json $file | jq -c 'map(.status)')" '[0,0]'
  behind services
  says read
}

records_in_its_home() {
  afterwards rm -rf /home/alice/.local
  service job Type=oneshot User=alice 'ExecStart=/bin/echo job: done'
  behind services 'record = true' 'nested = true'
  says 'done'
  same "the program" "$(runuser -u alice -- hermex log --json | jq -r '.[].program')" /bin/echo
}

check "a declared service starts with and without its optional secrets" optional_secrets services
check "so does one with a rule for paths" optional_secrets services 'hide = ["/srv"]'
check "so does one behind hermex unit" optional_secrets unit
check "a dynamic user's service keeps a record" keeps_a_record DynamicUser=yes
check "root's service keeps one under ProtectSystem=strict" keeps_a_record ProtectSystem=strict
check "record = true goes to the home of the service's user" records_in_its_home
