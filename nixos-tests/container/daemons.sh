# shellcheck shell=bash disable=SC2034
# How to set up and use each real daemon. For a NAME there are these functions:
#
#   NAME_prepare  configures it.
#   NAME_serves   uses it as a client would.
#   NAME_reads    prints what it can read of $key_file.
#   NAME_reloads  reloads it, and waits until that has had its effect.

key_file=/run/secrets/key
declare -A units=(
  [nginx]=nginx [sshd]=ssh [postgres]=postgresql@17-main [redis]=redis-server [cron]=cron
  [socket]=answer [handler]=handler
)
declare -A programs=([nginx]=nginx [sshd]=sshd [postgres]=postgres [redis]=redis-server [cron]=cron [socket]=perl)

# prepare NAME: sets $unit, and $wrapped to the name under which hermex knows it.
prepare() {
  unit=${units[$1]}
  wrapped=${unit/@*/@}
  write $key_file made-up-key
  "$1_prepare"
  afterwards halt "$unit"
}

# pin: systemd forgets how a unit has ended, unless an active one refers to it.
pin() {
  printf '%s\n' '[Unit]' "After=$(printf '%s.service ' "${units[@]}")" >/etc/systemd/system/pin.target
  systemctl start pin.target
}

# stops NAME: it ends with success, by its own ExecStop= if it has one.
stops() {
  local daemon commands
  daemon=$(process_of "$unit" "${programs[$1]}")
  timeout 60 systemctl stop "$unit" || fail "$unit did not stop"
  same "the result" "$(property "$unit" Result)" success
  commands=$(property "$unit" ExecStop)
  [ -z "$commands" ] || has "how ExecStop= ended" "$commands" 'code=exited ; status=0(/SUCCESS)? '
  ! is_alive "$daemon" || fail "$unit outlived its stop"
}

get() { curl --silent --max-time 60 "http://127.0.0.1:8080$1"; }
nginx_says() { [ "$(get /)" = "$1" ]; }
nginx_site() {
  write /etc/nginx/conf.d/test.conf \
    "server { listen 127.0.0.1:8080; location / { return 200 $1; } location /key { alias $key_file; } }"
}
nginx_prepare() { nginx_site first; }
nginx_serves() { has "the answer" "$(get /)" '^(first|second)$'; }
nginx_reads() { get /key; }
nginx_reloads() {
  nginx_site second
  systemctl reload nginx
  eventually nginx_says second
}

login() { ssh -o BatchMode=yes -o ConnectTimeout=60 -o StrictHostKeyChecking=no -o LogLevel=ERROR alice@127.0.0.1 "$@"; }
sshd_says() { [ "$(login printenv ROUND)" = "$1" ]; }
sshd_prepare() {
  [ -e /root/.ssh/id_ed25519 ] || ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
  write /home/alice/.ssh/authorized_keys "$(cat /root/.ssh/id_ed25519.pub)"
  write /etc/ssh/sshd_config.d/test.conf 'SetEnv ROUND=first'
}
sshd_serves() { same "a login" "$(login 'echo written >file && cat file && rm file && whoami')" $'written\nalice'; }
sshd_reads() { login "cat $key_file || true"; }
sshd_reloads() {
  write /etc/ssh/sshd_config.d/test.conf 'SetEnv ROUND=second'
  systemctl reload ssh
  eventually sshd_says second
  eventually property_is ssh ActiveState active
}

sql() { setpriv --reuid=postgres --regid=postgres --clear-groups /usr/lib/postgresql/17/bin/psql -XAtq "$@"; }
postgres_says() { [ "$(sql -c 'show work_mem')" = "$1" ]; }
postgres_prepare() { write /etc/postgresql/17/main/conf.d/test.conf 'work_mem = 5MB'; }
postgres_serves() {
  same "a query" "$(sql -c "create table t as select 'written' as word; select word from t; drop table t")" written
}
postgres_reads() { sql -c "select pg_read_file('$key_file', true)"; }
postgres_reloads() {
  write /etc/postgresql/17/main/conf.d/test.conf 'work_mem = 6MB'
  systemctl reload "$unit"
  eventually postgres_says 6MB
}

redis_prepare() { :; }
redis_serves() {
  same "a write to the disk" "$(redis-cli <<<$'set word written\nsave\nget word')" $'OK\nOK\nwritten'
}
# Redis has no command that reads a file, so this looks through its mounts.
redis_reads() { cat "/proc/$(process_of "$unit" redis-server)/root$key_file" || true; }
redis_reloads() { same "whether it can reload" "$(property "$unit" CanReload)" no; }

# cron_job COMMAND: cron runs it as soon as it starts.
cron_job() {
  rm -f /run/crond.reboot
  write /etc/cron.d/test "@reboot alice $1"
}
cron_prepare() {
  afterwards rm -f /var/tmp/job
  cron_job "(whoami; cat $key_file; echo done) >/var/tmp/job 2>&1"
}
cron_serves() {
  eventually grep -qsx 'done' /var/tmp/job
  has "the job's user" "$(cat /var/tmp/job)" '^alice$'
}
cron_reads() { cat /var/tmp/job; }
cron_reloads() { same "whether it can reload" "$(property cron CanReload)" no; }

ask() { socat -T 60 -u TCP:127.0.0.1:7000 -; }
socket_says() { grep -qx "$1" <<<"$(ask)"; }
socket_prepare() {
  write /etc/systemd/system/answer.socket '[Socket]' ListenStream=127.0.0.1:7000
  # shellcheck disable=SC2016 # systemd expands it
  service answer User=alice "ExecStart=/usr/bin/perl /tests/answer.pl $key_file" \
    'ExecReload=/bin/kill -HUP $MAINPID' 'ExecStop=/bin/kill -USR1 $MAINPID'
  afterwards systemctl stop answer.socket
}
socket_serves() { has "the answer" "$(ask)" '^reloads: '; }
socket_reads() { ask; }
socket_reloads() {
  systemctl reload answer
  eventually socket_says 'reloads: 1'
}

handler_prepare() {
  service failing Type=oneshot 'ExecStart=/bin/sh -c "exit 3"' '[Unit]' OnFailure=handler.service
  service handler Type=oneshot "ExecStart=/bin/sh -c 'env; cat $key_file; echo handled'"
}
handler_serves() {
  same "what the handler was told" "$(journal --unit handler | grep '^MONITOR_' | sort)" "MONITOR_EXIT_CODE=exited
MONITOR_EXIT_STATUS=3
MONITOR_INVOCATION_ID=$(property failing InvocationID)
MONITOR_SERVICE_RESULT=exit-code
MONITOR_UNIT=failing.service"
}
handler_reads() { journal --unit handler; }

# starts NAME: in the way that it is started in use.
starts() {
  case $1 in
  socket) systemctl start answer.socket && socket_serves ;;
  handler)
    exits 1 systemctl start failing
    eventually journal_has handler '^handled$|Failed with result'
    eventually property_is handler MainPID 0
    same "the result" "$(property handler Result)" success
    return
    ;;
  *) timeout 60 systemctl start "$unit" || fail "$unit did not start" ;;
  esac
  same "the state" "$(property "$unit" ActiveState)" active
}
