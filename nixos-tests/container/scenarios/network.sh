# shellcheck shell=bash disable=SC2154,SC2016
# A declared service reaches the hosts of its profile and no others, and is refused where it could not.

# shellcheck source=nixos-tests/container/daemons.sh
source "$here/daemons.sh"

# A name for 127.0.0.x would mean the child's own loopback.
for host in '10.0.0.5 first.test' '10.0.0.6 second.test'; do
  ip address replace "${host% *}/32" dev lo
  grep -qx "$host" /etc/hosts || echo "$host" >>/etc/hosts
done

# under UNIT KEY...: applies a profile with those keys.
under() { apply '[services]' "$1 = 'net'" '[profiles.net]' 'use = ["service"]' "${@:2}"; }
listens() { socat -u /dev/null "TCP:$1" 2>/dev/null; }

# follows_hint UNIT PATTERN: the manifest is refused, and the unit then gets the lines that the hint has.
follows_hint() {
  local lines
  refused "$2"
  mapfile -t lines < <(sed -n 's/^hermex: hint: add to \[Service\] in a drop-in: //p' <<<"$output" | sed 's/, /\n/g')
  settings "$1" network "${lines[@]}"
}

snapshots() { find "/var/lib/$1/snapshots" -type f | wc -l; }

backs_up() {
  local name invocation secret='secrets.RESTIC_PASSWORD_FILE = { file = "/etc/backup.key", as = "file" }'
  write /etc/backup.key made-up-password
  chmod 600 /etc/backup.key
  write /srv/data/file content
  afterwards rm -rf /var/lib/first /var/lib/second
  restic init --quiet --no-cache --repo /var/lib/first --password-file /etc/backup.key
  cp -r /var/lib/first /var/lib/second
  for name in first second; do
    service $name "ExecStart=/usr/bin/rclone serve restic --addr $name.test:8000 /var/lib/$name"
  done
  write /usr/local/lib/backup 'for host in first second; do' \
    '  until restic backup --quiet --no-cache --repo "rest:http://$host.test:8000/" /srv/data; do sleep 0.2; done' \
    '  echo "saved to $host"' 'done' 'exec sleep infinity'
  service backup 'ExecStart=/bin/sh /usr/local/lib/backup' DynamicUser=yes ProtectSystem=strict ProtectHome=yes PrivateDevices=yes PrivateUsers=yes \
    ProtectKernelTunables=yes ProtectKernelModules=yes ProtectControlGroups=yes ProtectProc=invisible MemoryDenyWriteExecute=yes LockPersonality=yes \
    CapabilityBoundingSet= RestrictNamespaces=yes 'RestrictAddressFamilies=AF_INET AF_INET6' SystemCallArchitectures=native \
    SystemCallFilter=@system-service SystemCallFilter=~@privileged
  under backup "$secret"
  systemctl start first second
  eventually listens first.test:8000
  eventually listens second.test:8000
  systemctl start backup
  eventually journal_has backup '^saved to second$'
  systemctl stop backup

  mark_journal
  echo 'network = ["first.test:8000"]' >>"$manifest"
  follows_hint backup 'RestrictNamespaces= and RestrictAddressFamilies= and SystemCallFilter='
  exits 0 hermex services apply
  systemctl start backup
  eventually journal_has backup 'the network refused second\.test'
  same "the state" "$(property backup ActiveState)" active
  same "the snapshots" "$(snapshots first) $(snapshots second)" "2 1"

  invocation=$(property backup InvocationID)
  under backup "$secret" 'network = ["first.test:8000", "second.test:8000"]'
  lacks "what apply says" "$output" restart
  status_is backup current
  eventually journal_has backup '^saved to second$'
  same "the snapshots" "$(snapshots first) $(snapshots second)" "2 2"
  same "the run" "$(property backup InvocationID)" "$invocation"
  same "the other warnings" "$(journal --unit backup | grep '^hermex: warning' | grep -v 'refused second\.test')" ""
}

greeter() {
  service greeter 'ExecStart=/usr/bin/socat TCP-LISTEN:8001,bind=first.test,fork,reuseaddr "SYSTEM:echo hello"'
  systemctl start greeter
  eventually listens first.test:8001
}

# relay: a service that passes on what first.test says to its own clients.
relay() {
  greeter
  service relay User=alice "ExecStart=/usr/bin/socat TCP-LISTEN:8002,bind=127.0.0.1,fork,reuseaddr TCP:first.test:8001"
  under relay 'publish = [8002]' "$@"
  systemctl start relay
  eventually listens 127.0.0.1:8002
}
relays() { [ "$(socat -T 60 -u TCP:127.0.0.1:8002 - 2>/dev/null)" = "$1" ]; }
manifests() { find /etc/hermex/services -mindepth 1 -printf '%y\n' | sort | xargs; }

follows_changes() {
  local started
  relay 'network = ["first.test:8001"]'
  eventually relays hello
  started=$(echo /etc/hermex/services/*)
  cp "$started" started
  under relay 'publish = [8002]' 'network = []'
  eventually relays ''
  under relay 'publish = [8002]' 'network = ["*.example.org", "first.test:8001"]'
  eventually relays hello
  same "the files" "$(manifests)" "f l"

  # As after a crash between the reload and the link.
  cp --remove-destination started "$started"
  status_is relay apply
  exits 0 hermex services apply
  status_is relay current

  under relay 'publish = [8002]' 'network = []'
  eventually relays ''
  under relay 'publish = [8002]' 'network = ["first.test:8001"]'
  eventually relays hello
  same "the files, back at the first hosts" "$(manifests)" f
  status_is relay current

  under relay 'publish = [8002]' 'network = []' 'set.MODE = "new"'
  status_is relay restart
  eventually relays ''
  lacks "the journal" "$(journal --unit relay)" 'stays as it is'
  systemctl restart relay
  exits 0 hermex services apply
  same "the files after a restart" "$(manifests)" f
  under relay 'publish = [8003]' 'network = []' 'set.MODE = "new"'
  status_is relay restart
}

# Debian's unit is hardened, has Type=notify, and lists the programs that it may start.
redis_is_published() {
  prepare redis
  settings redis-server steps 'ExecStartPost=/usr/bin/redis-cli set greeting hello' 'ExecStop=/usr/bin/redis-cli shutdown' \
    ExecPaths=/usr/bin/redis-cli Restart=no
  write "$manifest" '[services]' 'redis-server = "net"' '[profiles.net]' 'use = ["service"]' 'network = []'
  follows_hint redis-server 'cannot work under'
  refused 'PrivateUsers=.*ExecStartPost= cannot enter'
  settings redis-server users PrivateUsers=no

  under redis-server 'network = []'
  starts redis
  has "the answer to ExecStartPost=" "$(journal --unit redis-server)" '^OK$'
  exits 1 redis-cli ping
  stops redis

  under redis-server 'network = []' 'publish = [6379]'
  starts redis
  redis_serves
  same "what ExecStartPost= has set" "$(redis-cli get greeting)" hello
  : >/var/log/redis/redis-server.log
  stops redis
  has "Redis's log" "$(cat /var/log/redis/redis-server.log)" 'User requested shutdown'
  lacks "the journal" "$(journal --unit redis-server)" '^hermex: '
}

# With Type=simple, the step starts before the main process has its network.
early_step_enters() {
  service early "$@" 'ExecStart=/usr/bin/socat TCP-LISTEN:8004,bind=127.0.0.1,fork "SYSTEM:echo inside"' \
    'ExecStartPost=/usr/bin/socat -u TCP:127.0.0.1:8004,retry=600,interval=0.05 -'
  under early 'network = []'
  systemctl start early
  eventually journal_has early '^inside$'
  ! listens 127.0.0.1:8004 || fail "the port is open on the host"
}

socket_is_served() {
  prepare socket
  under answer 'network = []'
  starts socket
  [ "$(readlink "/proc/$(process_of answer perl)/ns/net")" != "$(readlink /proc/1/ns/net)" ] || fail "it has the host's network"
  socket_reloads
  stops socket
}

# systemd sends SIGTERM to the proxy too.
says_goodbye() {
  greeter
  write /usr/local/lib/goodbye 'trap "sleep 0.3; socat -u TCP:first.test:8001 -; exit" TERM' 'echo waiting' 'sleep infinity & wait'
  service goodbye User=alice 'ExecStart=/bin/sh /usr/local/lib/goodbye'
  under goodbye 'network = ["first.test:8001"]'
  systemctl start goodbye
  eventually journal_has goodbye '^waiting$'
  systemctl stop goodbye
  eventually journal_has goodbye '^hello$'
}

bus_is_shown() {
  write /etc/dbus-1/system.d/test.conf '<busconfig><policy user="alice"><allow own="org.example.Test"/></policy></busconfig>'
  systemctl reload dbus
  service named User=alice Type=dbus BusName=org.example.Test TimeoutStartSec=60 'ExecStart=/usr/bin/dbus-test-tool echo --system --name=org.example.Test'
  write "$manifest" '[services]' 'named = "net"' '[profiles.net]' 'use = ["service"]' 'network = []'
  refused 'needs its bus'
  under named 'network = []' 'writable = ["/run/dbus"]'
  systemctl start named
}

# fails_unless FIX REASON SETTING...: a launch fails under the settings, as the refusal has it, and works with the fix.
fails_unless() {
  local client='/usr/bin/socat -u TCP:first.test:8001 -'
  service client Type=oneshot "ExecStart=/usr/bin/hermex run --network first.test:8001 -- $client" "${@:3}"
  systemctl daemon-reload
  mark_journal
  systemctl start client || true
  lacks "the journal under ${*:3}" "$(journal --unit client)" '^hello$'
  service client Type=oneshot "ExecStart=$client" "${@:3}"
  write "$manifest" '[services]' 'client = "net"' '[profiles.net]' 'use = ["service"]' 'network = ["first.test:8001"]'
  refused "$2"
  has "the hint" "$output" "hint: .*$1"
  service client Type=oneshot "ExecStart=$client" "${@:3}" "$1"
  under client 'network = ["first.test:8001"]'
  systemctl start client
  eventually journal_has client '^hello$'
  hermex services remove
}

fixes_work() {
  greeter
  fails_unless 'RestrictNamespaces=user mnt net' RestrictNamespaces= User=alice 'RestrictNamespaces=user mnt'
  fails_unless RestrictAddressFamilies=AF_NETLINK RestrictAddressFamilies= RestrictAddressFamilies=AF_INET
  fails_unless SystemCallFilter=pipe2 SystemCallFilter= SystemCallFilter=~@ipc
  fails_unless PrivateNetwork=no PrivateNetwork= PrivateNetwork=yes
  fails_unless 'CapabilityBoundingSet=CAP_SYS_ADMIN CAP_SETFCAP' CapabilityBoundingSet= CapabilityBoundingSet=CAP_SYS_ADMIN
}

owners_are_real() {
  local unit=(owner Type=oneshot DynamicUser=yes 'ExecStart=/usr/bin/stat -c owner=%%U /srv/owned')
  install -D -o alice /dev/null /srv/owned
  service "${unit[@]}"
  under owner 'network = []'
  has "what apply says" "$output" "seem to be nobody's"
  systemctl start owner
  eventually journal_has owner '^owner=nobody$'
  service "${unit[@]}" AmbientCapabilities=CAP_SYS_ADMIN
  under owner 'network = []'
  lacks "what apply says" "$output" nobody
  systemctl start owner
  eventually journal_has owner '^owner=alice$'
}

packages_are_refused() {
  local profile=('[profiles.net]' 'use = ["service"]' 'network = []')
  write "$manifest" '[services]' 'nginx = "net"' "${profile[@]}"
  refused 'Type=forking cannot go with the network'
  write "$manifest" '[services]' 'cron = "net"' "${profile[@]}"
  refused 'KillMode=process'
  service plain User=alice 'ExecStart=/usr/bin/sleep infinity'
  write "$manifest" '[services]' 'plain = "net"' "${profile[@]}" 'publish = [80]'
  refused 'may not publish port 80'
  write "$manifest" '[services]' 'plain = "net"' "${profile[@]}"
  afterwards mv /usr/bin/hermex-proxy{.away,}
  mv /usr/bin/hermex-proxy{,.away}
  refused '/usr/bin/hermex-proxy, which is missing'
}

pin
check "a hardened restic reaches its one host, and a second only once that is applied" backs_up
check "a running service follows its hosts, and other changes wait for a restart" follows_changes
check "Redis becomes ready, is published, and is stopped by its own client" redis_is_published
check "ExecStartPost= reaches a main process of root" early_step_enters
check "ExecStartPost= reaches that of a dynamic user" early_step_enters DynamicUser=yes ProtectProc=invisible
check "a socket unit's clients are served" socket_is_served
check "a service has its network while it stops" says_goodbye
check "a service with a bus name needs the bus shown" bus_is_shown
check "what is refused would fail, and the fixes work" fixes_work
check "a service is warned of losing the owners of files, and the fix works" owners_are_real
check "daemons that outlive hermex, a low port and a missing proxy are refused" packages_are_refused
