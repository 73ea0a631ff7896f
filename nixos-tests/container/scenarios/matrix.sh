# shellcheck shell=bash disable=SC2154
# Under each kind of profile, each service starts, serves, reloads and stops as it does unwrapped.
# Or else `hermex services apply` refuses it, and the table at the end has the reason.

# shellcheck source=nixos-tests/container/daemons.sh
source "$here/daemons.sh"

token=ghp_madeUp0123456789madeUp0123456789
declare -A profiles=(
  [plain]=''
  [shield]='shield = "required"'
  [hide]='hide = ["/run/secrets"]'
  [redact]=$'redact = true\nsecrets.TOKEN = { file = "/etc/hermex/token" }'
  [stand-in]='secrets.TOKEN = { file = "/etc/hermex/token", hosts = ["localhost:8443"] }'
  [sealed]=''
)

# declare_cell NAME PROFILE: leaves the lines of its manifest in $cell.
declare_cell() {
  local use='"service"'
  prepare "$1"
  # Daemons wipe their environment, but the loader complains of this canary in each step that gets it.
  settings "$wrapped" canary Environment=LD_PRELOAD=/nonexistent/canary.so Environment=CANARY=1 Environment=DECLARED=1
  write /etc/hermex/token $token
  chmod 600 /etc/hermex/token
  [ "$2" != sealed ] || use+=', "sealed"'
  cell=(
    '[services]' "\"$wrapped\" = \"cell\""
    '[profiles.cell]' "use = [$use]" 'deny = ["CANARY", "LD_PRELOAD"]' "${profiles[$2]-}"
  )
}

has_leaked() { grep -q 'canary\.so.*cannot be preloaded' <<<"$(journal)"; }

# The two services that are made for this test log their environment.
logs_its_profile() {
  local seen
  eventually journal_has "$unit" '^USER='
  seen=$(journal --unit "$unit")
  has "its environment" "$seen" '^DECLARED=1$'
  [ "$1" = unwrapped ] || lacks "its environment" "$seen" "^CANARY=|$token"
  case $1 in
  unwrapped) has "its environment" "$seen" '^CANARY=1$' ;;
  redact) has "its environment" "$seen" '^TOKEN=\[redacted:TOKEN\]$' ;;
  stand-in) has "its environment" "$seen" '^TOKEN=ghp_[A-Za-z0-9]{32}$' ;;
  esac
}

# is_shielded NAME PROFILE
is_shielded() {
  [[ $2 =~ ^(shield|hide|stand-in|sealed)$ ]] || return 0
  has "the daemon's status" "$(cat "/proc/$(process_of "$unit" "${programs[$1]}")/status")" '^NoNewPrivs:\s+1$'
}

# lives NAME PROFILE
lives() {
  local main read
  mark_journal
  starts "$1"
  "$1_serves"
  read=$("$1_reads")
  case $2 in
  hide | sealed) lacks "the hidden file" "$read" made-up-key ;;
  *) has "the file that is not hidden" "$read" made-up-key ;;
  esac
  [[ ! $1 =~ ^(socket|handler)$ ]] || logs_its_profile "$2"

  if [ "$1" != handler ]; then
    is_shielded "$1" "$2"
    main=$(property "$unit" MainPID)
    "$1_reloads"
    "$1_serves"
    same "the main process after a reload" "$(property "$unit" MainPID)" "$main"
    stops "$1"
  fi

  if [ "$2" = unwrapped ]; then
    eventually has_leaked
  else
    ! has_leaked || fail "a step got the canary"
  fi
}

works() {
  declare_cell "$1" "$2"
  if [ "$2" = unwrapped ]; then
    systemctl daemon-reload
  else
    apply "${cell[@]}"
  fi
  lives "$1" "$2"
}

# is_refused NAME PROFILE REASON
is_refused() {
  declare_cell "$1" "$2"
  write "$manifest" "${cell[@]}"
  afterwards hermex services remove
  refused "$3"
}

# redis_works_with_the_hints PROFILE: its unit has two settings in the way. One refusal may name both, or each its own.
# sealed would also make its data read-only.
redis_works_with_the_hints() {
  is_refused redis "$1" RestrictNamespaces=
  has "the refusal" "$output" 'RestrictNamespaces=user mnt'
  settings "$wrapped" namespaces 'RestrictNamespaces=user mnt'
  [[ $output == *@mount* ]] || refused SystemCallFilter=
  has "the refusal" "$output" @mount
  settings "$wrapped" calls 'SystemCallFilter=@mount @sandbox'
  if [ "$1" = sealed ]; then
    refused 'write to /var/lib/redis'
    cell+=('writable = ["/var/lib/redis", "/etc/redis"]')
  fi
  apply "${cell[@]}"
  lives redis "$1"
}

# row NAME [PROFILE=REASON...]: the service works under each profile that has no reason.
row() {
  local profile refusal reason
  for profile in unwrapped plain shield hide redact stand-in sealed; do
    reason=
    for refusal in "${@:2}"; do
      [ "${refusal%%=*}" != "$profile" ] || reason=${refusal#*=}
    done
    if [ -z "$reason" ]; then
      check "$1, $profile: works" works "$1" "$profile"
    else
      check "$1, $profile: refused for $reason" is_refused "$1" "$profile" "$reason"
    fi
  done
}

pin
row nginx redact=Type=forking stand-in=Type=forking sealed=Type=forking
row postgres redact=Type=forking stand-in=Type=forking sealed=Type=forking
row sshd stand-in=KillMode=process 'sealed=~/.ssh'
row cron stand-in=KillMode=process
row redis hide=RestrictNamespaces= stand-in=RestrictNamespaces= sealed=RestrictNamespaces=
for profile in hide stand-in sealed; do
  check "redis, $profile: works with the hints' fixes" redis_works_with_the_hints $profile
done
row socket
row handler
