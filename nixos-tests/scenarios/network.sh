# shellcheck shell=bash disable=SC2154
# The settings that need BPF or a cgroup controller, which the container lacks. Each one that is refused under network would fail, and its fix works.

socat TCP-LISTEN:8001,bind=127.0.0.1,reuseaddr,fork 'SYSTEM:echo hello' &
afterwards kill $!
unit=/run/systemd/system/client.service
afterwards rm -f $unit

# declare_client SETTING...
declare_client() {
  printf '%s\n' '[Service]' Type=oneshot TimeoutStartSec=60 "StandardOutput=truncate:$state-client.out" "$@" \
    "ExecStart=$hermex run --network localhost:8001 -- $(command -v socat) -u TCP4:127.0.0.1:8001,connect-timeout=3 -" >$unit
  systemctl daemon-reload
}

# needs SETTING FIX...
needs() {
  step "$1"
  declare_client "$1"
  exits 125 "$hermex" unit --wrapped-only client
  has "the reason" "$output" "${1%%=*}="
  systemctl start client || true
  lacks "what the service got" "$(unit_output client)" '^hello$'
  unit_output client | head -3
  declare_client "$@"
  exits 0 "$hermex" unit --wrapped-only client
  same "what it got with the fix" "$(run_unit client)" hello
}

needs IPAddressDeny=any 'IPAddressAllow=localhost 198.18.0.0/15'
needs TasksMax=8 TasksMax=16
needs SocketBindDeny=any SocketBindAllow=udp:53 SocketBindAllow=tcp:8001
needs RestrictNetworkInterfaces=eth0 RestrictNetworkInterfaces=lo
