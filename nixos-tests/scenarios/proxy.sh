# shellcheck shell=bash disable=SC2154
# A hardened service uses a token that it never holds. Each setting that keeps its proxy from working is named, with a fix that works.
# Time limit: 900 seconds.

token=ghp_canary0123456789canary
(umask 077 && echo $token >token)
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -subj /CN=localhost -addext subjectAltName=DNS:localhost \
  -keyout server.key -out server.pem 2>/dev/null

# The server keeps each request's login, and answers with it.
cat >answer <<END
while read -r name value && [ -n "\$value" ]; do [ "\$name" != Authorization: ] || login=\${value%?}; done
echo "\$login" >>$state/logins
printf 'HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s\n' \$((\${#login} + 1)) "\$login"
END
socat OPENSSL-LISTEN:8443,bind=127.0.0.1,reuseaddr,fork,verify=0,cert=server.pem,key=server.key "EXEC:$BASH $state/answer" &
afterwards kill $!

cat >m.toml <<END
[profiles.held]
deny = ["HOME", "LANG", "LOGNAME", "USER"]
set.SSL_CERT_FILE = "$state/server.pem"
secrets.TOKEN = { file = "$state/token" }
[profiles.withheld]
use = ["held"]
secrets.TOKEN = { file = "$state/token", hosts = ["localhost:8443"] }
[profiles.confined]
use = ["sealed", "withheld"]
END
cat >client <<END
echo "\$TOKEN"
exec $(command -v curl) -4sSf --connect-timeout 60 -H "Authorization: Bearer \$TOKEN" https://localhost:8443/
END
unit=/run/systemd/system/client.service
afterwards rm -f $unit
# The Debian guest has its store in /var/tmp, which DynamicUser and PrivateTmp hide.
store=$(realpath "$hermex")
store=${store%/*/bin/hermex}

# wrap PROFILE SETTING...: leaves the warnings of `hermex unit` in $output.
wrap() {
  printf '%s\n' '[Service]' Type=oneshot "ExecStart=$BASH $state/client" "StandardOutput=truncate:$state-client.out" \
    "BindReadOnlyPaths=$store" "${@:2}" >$unit
  drop_in $unit.d -m m.toml -p "$1" client
  systemctl daemon-reload
  : >logins
}

# works PROFILE SETTING...
works() {
  local seen
  wrap "$@"
  same "the warnings for $*, apart from that about owners" "$(sed "/seem to be nobody's\$/,+1d" <<<"$output")" ""
  seen=$(run_unit client) || fail "$*: $(unit_output client)"
  has "the stand-in" "$seen" '^ghp_[a-z0-9]{22}$'
  same "the answer" "$(sed 1d <<<"$seen")" "Bearer ${seen%%$'\n'*}"
  lacks "what the service saw" "$seen" canary
  same "what the server saw" "$(cat logins)" "Bearer $token"
}

# breaks WARNING SETTING...
breaks() {
  wrap withheld "${@:2}"
  has "the warning" "$output" "$1"
  exits 1 systemctl start client
  same "what the server saw" "$(cat logins)" ""
}

step "without hosts, the service holds the token"
wrap held DynamicUser=yes
same "what the service saw" "$(run_unit client)" "$token"$'\n'"Bearer $token"

step "with them, only the server does"
works withheld DynamicUser=yes PrivateDevices=yes ProtectHome=yes ProtectKernelTunables=yes ProtectProc=invisible MemoryDenyWriteExecute=yes \
  'RestrictNamespaces=user mnt' 'SystemCallFilter=@system-service @mount @sandbox' RestrictAddressFamilies=AF_INET IPAddressDeny=any IPAddressAllow=localhost

step "also under sealed, in a folder of its own"
works confined DynamicUser=yes RuntimeDirectory=client WorkingDirectory=/run/client StandardError=journal

step "settings that keep the proxy from working"
breaks 'RestrictAddressFamilies= keeps the proxy' User=alice RestrictAddressFamilies=AF_UNIX
breaks 'IPAddressDeny= keeps the service' User=alice IPAddressDeny=any TimeoutStartSec=20
has "what the service did" "$(unit_output client)" '^ghp_'
breaks 'ProtectSystem= leaves no' User=alice ProtectSystem=strict
works withheld User=alice ProtectSystem=strict PrivateTmp=yes
