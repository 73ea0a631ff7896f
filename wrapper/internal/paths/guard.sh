#!/bin/sh
# git cannot write a protected path, and finds that out halfway through a command. This runs as
# each of its hooks, and as a filter. It stops such a command beforehand, and then runs the repository's own hook.
#
# hermex puts the variables below in front of it, and the function is_protected, which names the protection in $by.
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

refuse() {
  flags=
  top=$(pwd -P)
  for name in $2; do
    is_protected "${top%/}/${name#\"}/"
    [ -n "${by:=}" ] || { flags= && break; }
    case "$flags " in *" $by "*) ;; *) flags="$flags --writable $by" ;; esac
  done
  say "$1 is refused, since ${3:-git would stop halfway at} what is read-only here" "run it outside hermex${flags:+, or add}$flags" "$2"
}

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
# The latest such move counts, and a reset may mean to leave files as they are.
left_behind() {
  staged=$(changed --cached)
  [ -n "$staged" ] || return 0
  after='' action=''
  for move in $(git reflog -n 100 --format='%H %gs' 2>/dev/null); do
    before=${move%% *}
    if [ -n "$after" ] && [ "$after" != "$before" ]; then
      suspects=$(among "$staged" "$(changed "$before" "$after")")
      [ -z "$suspects" ] || suspects=$(beyond "$suspects" "$(changed --cached "$before")")
      case $action in checkout:* | cherry-pick:* | revert:* | am:*) printf '%s\n' "$suspects" ;; esac
      staged=$(beyond "$staged" "$suspects")
      [ -n "$staged" ] || return 0
    fi
    after=$before action=${move#* }
  done
}

# A merge that is not a fast-forward stashes and resets if it fails, and so does any with --autostash.
refuse_merge() {
  for other in "$@"; do
    if refuse 'the merge' "$(among "$(changed "HEAD...$other")" "$(changed HEAD "$other")")"; then return; fi
    if argument --autostash >/dev/null || [ "$(git config --bool merge.autoStash)" = true ] || argument --no-ff >/dev/null ||
      ! { git merge-base --is-ancestor HEAD "$other" || git merge-base --is-ancestor "$other" HEAD; } 2>/dev/null; then
      if refuse 'the merge' "$(changed HEAD)" 'git may have to put all edits aside, and cannot do that with'; then return; fi
    fi
  done
  return 1
}

before_update() {
  case $2:$GIT_REFLOG_ACTION in
  refs/stash:*) # only while the work tree still has all that the stash does, so that no edit is lost
    if git diff --quiet --ignore-submodules "$1" -- 2>/dev/null; then
      ! refuse 'the stash' "$(changed HEAD "$1" && names ls-tree -r --name-only "$1^3")"
    fi
    ;;
  ORIG_HEAD:pull*'(start)'* | ORIG_HEAD:pull*': '*) ;;
  ORIG_HEAD:pull*) ! refuse_merge FETCH_HEAD ;;
  'ORIG_HEAD:merge '*)
    # shellcheck disable=SC2086 # git puts spaces between the commits
    ! (IFS=' ' && set -- ${GIT_REFLOG_ACTION#merge } && IFS=$newline && refuse_merge "$@")
    ;;
  esac
}

# applies succeeds if the git that has called is one that writes a patch's files.
applies() {
  previous=-C # for the program's name
  for word in $(tr '\0' '\n' 2>/dev/null <"/proc/$PPID/cmdline"); do
    case $previous:$word in -[Cc]:* | --git-dir:* | --work-tree:* | *:-*) previous=$word ;; *) break ;; esac
  done
  [ "$word" = apply ] && { argument --apply || ! { argument --check || argument --cached; }; } >/dev/null
}

case $hook in
clean) # git apply reads each file before it removes any, and would go on after a filter that only fails
  if applies && refuse 'the patch' "$(printf '%s\n' "$1" | protected)"; then kill "$PPID"; fi
  exec cat
  ;;
post-checkout)
  stale='warning: git could not update what is read-only here, so it is stale'
  if [ "$3" != 0 ]; then
    if say "$stale" "$restore" "$(changed "$1" "$2")" && [ -f "$(git rev-parse --git-path BISECT_START)" ]; then
      say 'the bisect is stopped, since it would test a commit without its change to' 'after that, check out your branch again, and bisect outside hermex' "$(changed "$1" "$2")"
      exit 1
    fi
  else # only some paths were checked out
    say "$stale" "outside hermex, run \`git restore\` on it" "$(among "$(changed)" "$(changed --cached)")"
  fi
  ;;
prepare-commit-msg)
  if say 'the commit is refused, since it would undo a change to what git left stale' "$restore; if you mean to undo it, commit outside hermex" "$(left_behind)"; then exit 1; fi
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
