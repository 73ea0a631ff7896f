# shellcheck shell=bash disable=SC2154,SC2016
# Secrets and redaction in a hardened unit, with real restic.
# Time limit: 1500 seconds.

# No value holds one of the hostile environment's, which would be redacted for that reason alone.
password=canary-password-$RANDOM$RANDOM aws=canary-key-$RANDOM$RANDOM report=canary-report-$RANDOM$RANDOM
home=/var/lib/hermex-restic
afterwards rm -rf $home /var/lib/private/hermex-restic

# Only root can read the passwords. The unit reads the other files through a group.
group=$(id -gn alice)
install -m 600 <(echo "$password") password
install -m 600 <(echo canary-wrong-password) wrong-password
install -m 640 -g "$group" <(echo "$aws") aws.key
install -m 640 -g "$group" <(echo "$report") report.key
install -m 640 -g "$group" <(printf '%s\n' "RESTIC_REPOSITORY=$home/repository" "export RESTIC_CACHE_DIR=\"$home/cache\"") restic.env

# The Debian guest has its store in /var/tmp, which DynamicUser hides.
store=$(realpath "$hermex")
store=${store%/*/bin/hermex}
# Landlock is named, since @system-service has it only from systemd 257 on.
hardening=(
  DynamicUser=yes ProtectSystem=strict ProtectProc=invisible MemoryDenyWriteExecute=yes NoNewPrivileges=yes
  "SystemCallFilter=@system-service landlock_create_ruleset landlock_add_rule landlock_restrict_self"
  "BindReadOnlyPaths=$store"
)
unit=("${hardening[@]/#/--property=}" -p StateDirectory=hermex-restic -p "SupplementaryGroups=$group")
credential=(-p "LoadCredential=restic-password:$state/password")

# launch ARGUMENT...: hermex is the unit's main process.
launch() { in_unit "${unit[@]}" "${credential[@]}" "$hermex" run "$@"; }

restic=$(realpath "$(command -v restic)")
restic=${restic%/bin/restic}

# check NAME PARENT HOLDER AWS REPORT FLAG...: PARENT started the child, HOLDER has the password's
# file open, and AWS and REPORT are how those two secrets come out.
check() {
  local name=$1 data=$state/$1 run=(launch "${@:6}" --) self parent path content
  step "$name"
  exits 0 "${run[@]}" env
  same "the environment" "$(sed -E '/^hermex: warning: redacted in /d; s|=/proc/[0-9]+/fd/[0-9]+$|=DESCRIPTOR|' <<<"$output" | sort)" "AWS_SECRET_ACCESS_KEY=$4
LC_ALL=C
PATH=$restic/bin:$restic/sbin:$clean_path
REPORT_TOKEN=$5
RESTIC_CACHE_DIR=$home/cache
RESTIC_PASSWORD_FILE=DESCRIPTOR
RESTIC_REPOSITORY=$home/repository"

  exits 0 "${run[@]}" /bin/sh -c 'echo $$ $PPID $RESTIC_PASSWORD_FILE $(sha256sum <$RESTIC_PASSWORD_FILE)'
  read -r self parent path content <<<"$output"
  same "the child's parent" "$([ "$parent" = 1 ] && echo systemd || echo hermex)" "$2"
  same "the file's holder" "$([[ $path = /proc/$self/* ]] && echo child || echo hermex)" "$3"
  same "the file's content" "$content" "$(sha256sum <password | xargs)"

  mkdir -p "$data/folder"
  head -c 100000 /dev/urandom >"$data/bytes"
  echo "$name" >"$data/folder/two words"
  exits 0 "${run[@]}" restic backup "$data"
  exits 0 "${run[@]}" restic restore "latest:$data" --target "$home/$name"
  diff -r "$data" "$home/$name"
}

# Deriving the key is slow under emulation, so the three ways share one repository.
step "a new repository"
exits 0 launch -p restic restic init
has "restic" "$output" "^created restic repository .* at $home/repository"

markers=('[redacted:AWS_SECRET_ACCESS_KEY]' '[redacted:REPORT_TOKEN]')
check in-place systemd child "$aws" "$report" -p restic-unredacted --shield off
check supervised hermex hermex "${markers[@]}" -p restic --shield off
check shielded hermex child "${markers[@]}" -p restic --shield required

step "a wrong password"
exits 12 in_unit "${unit[@]}" -p "LoadCredential=restic-password:$state/wrong-password" "$hermex" run -p restic restic snapshots
has "restic" "$output" 'wrong password'

# mark: from here on, `logged` shows the whole journal with every field, and `said` its messages.
mark() { cursor=$(journal --lines 1 --output json | jq -r .__CURSOR); }
logged() { journal --after-cursor "$cursor" --output verbose; }
said() { journal --after-cursor "$cursor" --output cat; }
finished() { grep -qx finished <<<"$(said)"; }

cat >traced <<'TRACED'
set -x
password=$(cat "$RESTIC_PASSWORD_FILE")
: upload "$AWS_SECRET_ACCESS_KEY"
echo "report $REPORT_TOKEN"
echo finished
TRACED
# trace FLAG...: the unit's output goes to the journal.
trace() {
  mark
  systemd-run --quiet --wait --collect -p EnvironmentFile=/etc/hermex-test/hostile "${unit[@]}" "${credential[@]}" \
    "$hermex" run "$@" -- "$BASH" "$state/traced"
  eventually finished
}

step "without redact, set -x puts each secret in the journal"
trace -p restic-unredacted
entries=$(logged)
for value in "$password" "$aws" "$report"; do
  has "the journal" "$entries" "$value"
done

for shield in off required; do
  step "with redact and --shield $shield, it puts none there"
  trace -v -p restic --shield $shield
  messages=$(said)
  has "the trace" "$messages" '^\+ password=\[redacted:RESTIC_PASSWORD_FILE\]$'
  has "the trace" "$messages" '^\+ : upload \[redacted:AWS_SECRET_ACCESS_KEY\]$'
  has "the output" "$messages" '^report \[redacted:REPORT_TOKEN\]$'
  lacks "the journal" "$(logged)" "$password|$aws|$report"
done

step "a secret from a command"
exits 0 launch -p fetching env
same "the environment" "$(sort <<<"$output")" "API_TOKEN=$report"$'\n'"$clean_env"
exits 0 launch -p fetching --redact --shield required env
same "the redacted environment" "$(sed '$d' <<<"$output" | sort)" "API_TOKEN=[redacted:API_TOKEN]"$'\n'"$clean_env"
has "the last line" "$output" '^hermex: warning: redacted in .*"API_TOKEN" \(1\)$'
same "the environment in a unit of the module" "$(run_unit show-fetched | sort)" "API_TOKEN=$report"$'\n'"$clean_env"
same "the environment behind a wrapper" "$(fetched-env | sort)" "API_TOKEN=$report"$'\n'"$clean_env"

step "a filter that forbids pipes and files in memory"
no_ipc=(in_unit "${unit[@]}" "${credential[@]}" -p SystemCallFilter=~@ipc "$hermex" run)
reader=(/bin/sh -c 'echo started; exec cat "$RESTIC_PASSWORD_FILE"')
exits 0 "${no_ipc[@]}" -p restic-unredacted -- "${reader[@]}"
same "the password" "$output" "started"$'\n'"$password"
exits 125 "${no_ipc[@]}" -p restic -- "${reader[@]}"
has "the refusal" "$output" '^hermex: .*a system call filter forbids pipe2'
lacks "the refusal" "$output" "^started|$password"

# ../eval/render.nix holds recipe.service to the manual's text. The specialisation puts `app` on PATH.
step "the manual's recipe for a credential"
recipe=/run/systemd/system/recipe.service
token=canary-token-$RANDOM$RANDOM
afterwards rm -rf /etc/app /usr/local/bin/hermex $recipe $recipe.d
install -D -m 600 <(echo "$token") /etc/app/token
install -d /usr/local/bin
ln -s "$(realpath "$hermex")" /usr/local/bin/hermex
install -m 644 "$here/recipe.service" $recipe
install -D -m 644 <(printf '%s\n' '[Service]' "${hardening[@]}") $recipe.d/hardening.conf
switch_to restic
mark
systemctl start recipe
eventually finished
eventually property_is recipe ActiveState inactive
messages=$(said)
has "the token's checksum" "$messages" "^$(printf %s "$token" | sha256sum)$"
has "the output" "$messages" '^token \[redacted:API_TOKEN\]$'
lacks "the journal" "$(logged)" "$token"
