# shellcheck shell=bash disable=SC2154
# Real nginx starts, reloads and stops behind hermex: by `hermex unit`, by the option, and with a hidden path.
# Time limit: 900 seconds.

get() { socat -t 120 - "TCP:127.0.0.1:$1" <<<$'GET / HTTP/1.0\r\n\r'; }
workers() { cat "/proc/$1/task/$1/children"; }
has_new_workers() { [ -n "$(workers "$1")" ] && [ "$(workers "$1")" != "$2" ]; }
# nginx wipes its own environment, but the loader complains of the canary in each program that gets it.
leaks() { journal --after-cursor "$cursor" --output cat | grep -c canary-preload || true; }
mark() { cursor=$(journal --lines 0 --show-cursor --quiet --output cat | sed -n 's/^-- cursor: //p'); }

# lives UNIT PORT
lives() {
  local master before
  systemctl start "$1"
  master=$(property "$1" MainPID)
  same "the main process" "$(cat "/proc/$master/comm")" nginx
  has "the answer" "$(get "$2")" '^HTTP/1.1 200'
  before=$(workers "$master")
  systemctl reload "$1"
  eventually has_new_workers "$master" "$before"
  has "the answer after a reload" "$(get "$2")" '^HTTP/1.1 200'
  systemctl stop "$1"
  same "the result" "$(property "$1" Result)" success
  [ ! -e "/proc/$master" ] || fail "nginx outlived the stop"
}

step "by hermex unit: without the drop-in, each of the four steps gets the canary"
folder=/run/systemd/system/nginx.service.d
afterwards systemctl daemon-reload
afterwards systemctl stop nginx web web-hiding
mkdir -p $folder
printf '[Service]\nEnvironment=LD_PRELOAD=/nonexistent/canary-preload.so\n' >$folder/hostile.conf
systemctl daemon-reload
mark
lives nginx 80
same "the leaks" "$(leaks)" 4

step "with it, none does"
drop_in $folder --profile web nginx
has "the warning" "$output" 'drops these variables of nginx.service: .*LD_PRELOAD'
systemctl daemon-reload
mark
lives nginx 80
same "the leaks" "$(leaks)" 0
same "a second run" "$("$hermex" unit --profile web nginx 2>/dev/null)" "$(cat $folder/zz-hermex.conf)"

step "by the option, for a unit from a package with a preStart"
has "the unit's environment" "$(property web Environment)" canary-preload
mark
lives web 8080
same "the leaks" "$(leaks)" 0
same "the pre-start step" "$(unit_output web)" \
  "pre KEPT=kept LC_ALL=C PATH=$(own_path /etc/systemd/system/web.service.d/overrides.conf) PIDFILE=/run/web.pid"

step "under service and a hidden path, its steps can still signal it"
mkdir backup && echo canary-key >backup/key
lives web-hiding 8081
same "the hidden file" "$(unit_output web-hiding)" hidden

step "a changed profile restarts it"
systemctl start web
has "the time" "$(get 8080)" '^worker .*\+00:00$'
switch_to nginx
has "the time" "$(get 8080)" '^worker .*\+0[12]:00$'
