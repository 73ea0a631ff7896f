# shellcheck shell=bash disable=SC2154,SC2016
# Behind `hermex unit`, a service's steps have what they need from one another, from systemd and from clients.

# shellcheck source=nixos-tests/container/daemons.sh
source "$here/daemons.sh"

sshd_is_ready() {
  prepare sshd
  settings ssh hurry TimeoutStartSec=30 Restart=no
  wrap ssh --redact
  starts sshd
  sshd_serves
}

login_survives() {
  local word
  sshd_is_ready
  coproc session { login cat; }
  echo before >&"${session[1]}"
  read -r -t 60 word <&"${session[0]}"
  stops sshd
  echo after >&"${session[1]}"
  read -r -t 60 word <&"${session[0]}" || fail "the login ended with the stop"
  same "what the login answers" "$word" after
}

# Redis sends READY=1 from its main process, with systemd's own library.
notifies_under_sealed() {
  service ready Type=notify TimeoutStartSec=30 "$@" RuntimeDirectory=ready WorkingDirectory=/run/ready \
    'ExecStart=/usr/bin/redis-server --supervised systemd --bind 127.0.0.1 --port 6380'
  wrap ready --profile sealed
  systemctl start ready
  same "the answer" "$(redis-cli -p 6380 ping)" PONG
  systemctl stop ready
  same "the result" "$(property ready Result)" success
}

# peeks NAME STEP ANSWER [FLAG...]: the daemon reloads and stops, with a step of that kind that peeks before its own.
peeks() {
  prepare "$1"
  settings "$wrapped" peek "$2=" "$2=/tests/peek \$MAINPID" "$(grep "^$2=" "/usr/lib/systemd/system/$wrapped.service")"
  if [ $# = 3 ]; then systemctl daemon-reload; else wrap "$wrapped" "${@:4}"; fi
  starts "$1"
  "$1_reloads"
  "$1_serves"
  stops "$1"
  eventually journal_has "$unit" '^peek: '
  same "what the step may do" "$(journal --unit "$unit" | grep '^peek: ')" "peek: $3"
}

# goes_on: the child that waits in the folder /run/child still does its work.
goes_on() {
  timeout 10 sh -c 'echo >/run/child/go' || fail "the child ended with the stop"
  eventually test -e /run/child/finished
}

waiting_child() {
  install -d -o alice /run/child
  afterwards rm -rf /run/child
  mkfifo -m 666 /run/child/go
  child='cd /run/child; touch waiting; read line <go; touch finished'
}

child_survives() {
  waiting_child
  service parent KillMode=process "ExecStart=/bin/sh -c '($child) & exec sleep infinity'"
  wrap parent --redact
  systemctl start parent
  eventually test -e /run/child/waiting
  systemctl stop parent
  same "the result" "$(property parent Result)" success
  goes_on
}

job_survives() {
  waiting_child
  prepare cron
  cron_job "$child"
  wrap cron --redact
  starts cron
  eventually test -e /run/child/waiting
  stops cron
  goes_on
}

open='signal=yes environ=yes mem=yes' closed='signal=yes environ=no mem=no'
pin
check "sshd becomes ready under --redact" sshd_is_ready
check "an open login survives a stop of sshd under --redact" login_survives
check "Type=notify becomes ready under sealed, as root" notifies_under_sealed
check "Type=notify becomes ready under sealed, as a user" notifies_under_sealed User=alice
check "unwrapped, nginx's reload can read its memory" peeks nginx ExecReload "$open"
check "under --hide, nginx's reload can only signal it" peeks nginx ExecReload "$closed" --hide /run/secrets
check "unwrapped, PostgreSQL's stop can read its memory" peeks postgres ExecStop "$open"
check "under --hide, PostgreSQL's stop can only signal it" peeks postgres ExecStop "$closed" --hide /run/secrets
check "with KillMode=process, a child survives a stop under --redact" child_survives
check "a job survives a stop of cron under --redact" job_survives
