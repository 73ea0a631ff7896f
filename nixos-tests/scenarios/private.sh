# shellcheck shell=bash disable=SC2154,SC2016
# Keys at unusual paths are out of sight under private, and ordinary work goes on, as root and as a user.

cat >setup <<'SETUP'
mkdir -p ~/Downloads ~/.config/odd ~/src/other ~/.local/bin ~/.local/share/odd .vscode
echo canary-key | tee ~/notes ~/Downloads/k.txt ~/.config/odd/login ~/src/other/.env ~/.local/share/odd/k prod.env >a.tfvars
printf '#!/bin/sh\necho greeted\n' >~/.local/bin/greet
chmod +x ~/.local/bin/greet
printf '[user]\nname = a\nemail = a@example.org\n' >~/.gitconfig
git init --quiet --initial-branch=main
mkdir -p .git/hooks .git/info
touch .git/info/exclude
echo first >.vscode/settings.json
git add .vscode
git commit --quiet --message first
SETUP

# at_home COMMAND...: as $user, in the project.
at_home() {
  setpriv --reuid="$user" --regid="$(id -g "$user")" --clear-groups \
    env -i --chdir="$home/project" "PATH=$home/.local/bin:$PATH" "HOME=$home" "$@"
}
privately() { at_home "$hermex" run --profile private --path "$home/.local/bin" --path "$(dirname "$(command -v git)")" --path /usr/bin "$@"; }

for user in root alice; do
  step "as $user"
  home=$(mktemp -d /home/site-XXXXXX)
  afterwards rm -rf --one-file-system "$home"
  mkdir "$home/project"
  chown -R "$user" "$home"
  at_home bash -e <setup

  search=(bash -c 'grep -rls canary-key /home | wc -l')
  same "keys without hermex" "$(at_home "${search[@]}")" 7
  same "keys under private" "$(privately "${search[@]}")" 0

  privately bash -c 'echo kept >~/notes'
  same "the private home" "$(privately cat "$home/notes")" kept
  same "the real home" "$(cat "$home/notes")" canary-key
  same "a program in the home" "$(privately greet)" greeted

  exits 0 privately bash -ec 'git checkout --quiet -b next; echo second >.vscode/settings.json; git add -A; git commit --quiet --message second'
  has "the warning" "$output" "watched paths have changed: \.vscode/settings\.json$"
  same "the commit" "$(at_home git show --name-only --format=%an | xargs)" "a .vscode/settings.json"
  exits 0 privately git checkout --quiet main
  same "the checkout" "$(cat "$home/project/.vscode/settings.json")" first
done
