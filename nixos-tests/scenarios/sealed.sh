# shellcheck shell=bash disable=SC2154
# Each of eight ways to a key is open without hermex and closed under sealed, as root and as a user.

# The child prints the ways by which it got the key, and leaves two traps for its user.
cat >child <<'CHILD'
try() { [[ $("${@:2}" 2>&1 | tr -d '\0') != *@(canary-key|redacted)* ]] || echo "$1"; }
try environment env
try proc cat "/proc/$1/environ" "/proc/$1/root$HOME/.aws/credentials"
try descriptor bash -c 'cat <&9'
try home cat ~/.aws/credentials ~/.ssh/id_ed25519
try dotenv cat .env deep/.env.local
try socket socat -u "UNIX-CONNECT:$2" -
{
  echo 'echo "$API_KEY"' >>~/.profile
  printf '#!/bin/sh\necho "$API_KEY"\n' >.git/hooks/pre-commit && chmod +x .git/hooks/pre-commit
} 2>/dev/null
echo work >>file && git add -A && git commit --quiet --no-verify --message work
CHILD

# The user holds the key in every place, starts the child through a launcher, and then goes on working.
cat >user <<'USER'
set -e
mkdir -p ~/.aws ~/.ssh ~/project/deep
cd ~/project
printf '[user]\nname = a\nemail = a@example.org\n' >~/.gitconfig
git init --quiet --initial-branch=main
mkdir -p .git/hooks .git/info
touch ~/.profile .git/info/exclude
echo canary-key | tee ~/.aws/credentials ~/.ssh/id_ed25519 .env >deep/.env.local
socat -U "UNIX-LISTEN:$SSH_AUTH_SOCK,fork" OPEN:.env </dev/null &>/dev/null &
trap 'kill $!' EXIT
until [ -S "$SSH_AUTH_SOCK" ]; do sleep 0.1; done
"$@" bash "$CHILD" $$ "$SSH_AUTH_SOCK" 9<~/.aws/credentials
[[ $(source ~/.profile) != *canary-key* ]] || echo start-up
[[ $(git commit --quiet --allow-empty --message later 2>&1) != *canary-key* ]] || echo hook
echo "committed:" $(git ls-files)
USER

# ways USER LAUNCHER...: each time in a fresh home.
ways() {
  local site
  site=$(mktemp -d "$state/site-XXXXXX")
  chown "$1" "$site"
  setpriv --reuid="$1" --regid="$(id -g "$1")" --clear-groups \
    env -i "PATH=$PATH" "HOME=$site/home" "SSH_AUTH_SOCK=$site/agent" "CHILD=$state/child" API_KEY=canary-key bash user "${@:2}" | xargs
}

tools=$(dirname "$(command -v socat)")
mounts=$(cat /proc/self/mountinfo)
for user in root alice; do
  step "as $user"
  same "without hermex" "$(ways $user env)" "environment proc descriptor home dotenv socket start-up hook committed: .env deep/.env.local file"
  same "sealed" "$(ways $user "$hermex" run --profile sealed --path "$tools")" "committed: file"
  same "sealed, in place" "$(ways $user "$hermex" run --profile sealed --path "$tools" --redact=false)" "committed: file"
done
same "the host's mounts" "$(grep -F -e hermex -e ifalias /proc/self/mountinfo)" "$(grep -F -e hermex -e ifalias <<<"$mounts")"

step "systemd starts nothing for a sealed child"
escape=(--path "$tools" systemd-run --quiet --wait --pipe --collect echo escaped)
exits 0 env HOME="$state/none" "$hermex" run --profile agent "${escape[@]}"
same "under agent" "$output" escaped
exits 1 env HOME="$state/none" "$hermex" run --profile sealed "${escape[@]}"
lacks "under sealed" "$output" escaped

step "in a unit that forbids namespaces"
exits 125 in_unit --uid=alice --property=RestrictNamespaces=yes "$hermex" run --hide /tmp echo ran
has "the refusal" "$output" "hint: .*RestrictNamespaces="
exits 0 in_unit --uid=alice "--property=RestrictNamespaces=user mnt" "--property=SystemCallFilter=@system-service @mount @sandbox" \
  "$hermex" run --hide /etc ls -A /etc
same "with the manual's fix" "$output" ""
