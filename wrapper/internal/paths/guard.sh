#!/bin/sh
# git cannot write a protected path, and finds that out halfway through a command. This runs as
# each of its hooks. It stops such a command beforehand, and then runs the repository's own hook.
#
# hermex puts the function is_protected and the variables below in front of it.
: "${own_folder:?}" "${usual_folder:?}" "${forwarded?}"

set -f
newline='
'
IFS=$newline
hook=${0##*/}

# protected passes on those of git's names that it cannot write here.
protected() {
  top=$(pwd -P)
  while read -r name; do
    if is_protected "${top%/}/${name#\"}/"; then printf '%s\n' "$name"; fi
  done
}

names() { git -c core.quotePath=false "$@" 2>/dev/null | protected; }
changed() { names diff --name-only --no-renames --no-relative --ignore-submodules "$@" --; }

# among prints the names of one list that are in another, and beyond those that are not.
among() { for name in $1; do case $newline$2$newline in *"$newline$name$newline"*) printf '%s\n' "$name" ;; esac done; }
beyond() { for name in $1; do case $newline$2$newline in *"$newline$name$newline"*) ;; *) printf '%s\n' "$name" ;; esac done; }

# say takes a message, a hint and names, and fails if there are none.
say() {
  [ -n "$3" ] || return 1
  list=
  for name in $3; do case $list, in *", $name,"*) ;; *) list="$list, $name" ;; esac done
  printf 'hermex: %s: %s\nhermex: hint: %s\n' "$1" "${list#, }" "$2" >&2
}

refuse() { say "$1 is refused, since git would stop halfway at what is read-only here" 'run it outside hermex, or add --writable for that path' "$2"; }

# argument prints what follows an option of the git that has called, and fails if that has no such option.
argument() {
  previous=
  for word in $(tr '\0=' '[\n*]' 2>/dev/null <"/proc/$PPID/cmdline") ''; do
    if [ "$previous" = "$1" ]; then printf '%s\n' "$word" && return; fi
    previous=$word
  done
  return 1
}

restore="outside hermex, run \`git restore --staged --worktree\` on it, or remove it if this branch does not have it"

# left_behind prints what is staged as it was before one of the last moves of HEAD, which failed to change it.
# A reset may mean to leave files as they are.
left_behind() {
  staged=$(changed --cached)
  [ -n "$staged" ] || return 0
  after=
  for move in $(git reflog -n 100 --format='%H %gs' 2>/dev/null); do
    before=${move%% *}
    if [ -n "$after" ] && [ "$after" != "$before" ]; then
      suspects=$(among "$staged" "$(changed "$before" "$after")")
      [ -z "$suspects" ] || beyond "$suspects" "$(changed --cached "$before")"
    fi
    case ${move#* } in checkout:* | cherry-pick:* | revert:* | am:*) after=$before ;; *) after= ;; esac
  done
}

# A merge that is not a fast-forward stashes and resets if it fails, and so does any with --autostash.
in_merge() {
  for other in "$@"; do
    among "$(changed "HEAD...$other")" "$(changed HEAD "$other")"
    if argument --autostash >/dev/null || [ "$(git config --bool merge.autoStash)" = true ] || argument --no-ff >/dev/null ||
      ! { git merge-base --is-ancestor HEAD "$other" || git merge-base --is-ancestor "$other" HEAD; } 2>/dev/null; then
      changed HEAD
    fi
  done
}

before_update() {
  case $2:$GIT_REFLOG_ACTION in
  refs/stash:*) # only while the work tree still has all that the stash does, so that no edit is lost
    if git diff --quiet --ignore-submodules "$1" -- 2>/dev/null; then
      ! refuse 'the stash' "$(changed HEAD "$1" && names ls-tree -r --name-only "$1^3")"
    fi
    ;;
  ORIG_HEAD:pull*'(start)'* | ORIG_HEAD:pull*': '*) ;;
  ORIG_HEAD:pull*) ! refuse 'the merge' "$(in_merge FETCH_HEAD)" ;;
  'ORIG_HEAD:merge '*)
    # shellcheck disable=SC2086 # git puts spaces between the commits
    ! refuse 'the merge' "$(IFS=' ' && set -- ${GIT_REFLOG_ACTION#merge } && IFS=$newline && in_merge "$@")"
    ;;
  esac
}

case $hook in
post-checkout)
  [ "$3" = 0 ] || say 'warning: git could not update what is read-only here, so it is stale' "$restore" "$(changed "$1" "$2")"
  ;;
prepare-commit-msg)
  if say 'the commit is refused, since it would undo a change to what git left stale' "$restore" "$(left_behind)"; then exit 1; fi
  ;;
pre-rebase)
  range=$1..${2:-HEAD}
  [ "$1" != --root ] || range=${2:-HEAD}
  if refuse 'the rebase' "$(changed HEAD "$(argument --onto || printf %s "$1")" && names log --name-only --no-renames --format= "$range" --)"; then
    # git has put the uncommitted edits aside by now, and an older one would leave them there.
    if [ -f "$(git rev-parse --git-path rebase-merge/autostash)" ] || [ -f "$(git rev-parse --git-path rebase-apply/autostash)" ]; then
      git rebase --quit >/dev/null 2>&1 && git stash pop --quiet --index
    fi
    exit 1
  fi
  ;;
reference-transaction)
  updates=
  while read -r update; do
    updates=$updates$update$newline
    update=${update#* }
    [ "$1" != prepared ] || before_update "${update%% *}" "${update#* }" || exit 1
  done
  case $forwarded in *"$hook"*) ;; *) exit 0 ;; esac
  ;;
esac

folder=$usual_folder
for value in $(git config --path --get-all core.hooksPath); do
  [ "$value" = "$own_folder" ] || folder=$value
done
[ -x "$folder/$hook" ] || exit 0
[ "$hook" = reference-transaction ] || exec "$folder/$hook" "$@"
printf %s "$updates" | "$folder/$hook" "$@"
