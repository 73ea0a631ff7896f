package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// withColleague runs a test in a clone with a tracked .vscode/s, after a colleague has pushed a change.
func withColleague(t *testing.T, change string, test func(s *site)) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q ../up; cd ../up; mkdir .vscode part; for f in .vscode/s .vscode/t f other part/p; do echo old >$f; done; git add -A; git commit -qm first
			git clone -q . ../project; echo new >other; ` + change + `; git add -A; git commit -qm theirs; cd ../project; git fetch -q`)
		test(s)
	})
}

func TestNoCommitUndoesWhatACheckoutCouldNotWrite(t *testing.T) {
	for name, change := range map[string]string{"changed": "echo new >.vscode/s", "added": "echo new >.vscode/n", "removed": "rm .vscode/s"} {
		t.Run(name, func(t *testing.T) {
			withColleague(t, change, func(s *site) {
				const commit = `echo mine >f; git add -A; git commit -q --no-verify -m mine`
				s.sh(`git branch -q next origin/main`)
				if o := s.warned(`git checkout -q next; `+commit, "so it is stale: .vscode/", "would undo", "git restore"); o.status == 0 {
					s.Errorf("%+v", o)
				}
				s.under(sealedModes["in place"], commit)
				s.has(`git log -1 --format=%s`, "theirs")
				s.sh(`git restore --staged --worktree .vscode`)
				s.silent(commit)
				s.has(`git show --format= --name-only`, "f")
			})
		})
	}
}

func TestTheRestOfARepositoryIsGuardedToo(t *testing.T) {
	withColleague(t, ":", func(s *site) {
		s.work += "/part"
		s.warned(`git pull -q`, "the merge is refused", ": other\n")
		s.sh(`echo 'cd ..; git diff HEAD origin/main | git apply' >../../script`)
		s.warned(`sh ../../script`, "the patch is refused", ": other\n")
		s.warned(`git checkout -q origin/main; echo mine >p; git commit -qam mine`, "would undo", ": other\n")
		s.silent(`git commit -qm mine p`)
	})
}

func TestGitIsStoppedBeforeItFailsHalfway(t *testing.T) {
	withColleague(t, "echo new >.vscode/s", func(s *site) {
		const state = `git status --short; git stash list; git rev-parse HEAD; cat f other; ls .git | grep -e rebase -e MERGE_ || :`
		refused := func(commands ...string) {
			before := strings.TrimSpace(s.sh(state))
			for _, command := range commands {
				s.warned("git "+command, "is refused", ": .vscode/", "outside hermex")
				s.has(state, before)
			}
		}
		refused("pull", "merge origin/main")
		s.sh(`git commit -q --allow-empty -m mine`)
		refused("rebase origin/main", "rebase --onto origin/main HEAD~", "pull --rebase", "pull --no-rebase")
		s.sh(`echo mine >f`)
		refused("pull --rebase --autostash", "rebase --apply --autostash origin/main", "merge --autostash origin/main")
		s.sh(`echo mine >.vscode/untracked`)
		refused("stash -u")
		s.sh(`echo mine >.vscode/t`)
		refused("stash")
	})
}

func TestEditsThatAnAutostashHasTakenComeBack(t *testing.T) {
	withColleague(t, ":", func(s *site) {
		s.sh(`git commit -q --allow-empty -m mine; echo mine | tee f >.vscode/s`)
		o := s.warned(`echo started >&2; git pull --rebase --autostash`, "has put the uncommitted edits")
		if before, _, _ := strings.Cut(o.stderr, "started"); !strings.Contains(before, ".vscode/s is read-only and differs") {
			s.Errorf("no warning beforehand: %+v", o)
		}
		s.warned(`:`, "has put the uncommitted edits")
		s.sh(regexp.MustCompile(`git rebase --quit.*`).FindString(o.stderr))
		s.has(`cat f .vscode/s`, "mine\nmine")
	})
}

func TestTheGuardLeavesOtherWorkAlone(t *testing.T) {
	withColleague(t, ":", func(s *site) {
		s.sh(`mkdir h; printf '#!/bin/sh\necho "$0" "$1" >>log; test ! -e stop\n' | tee .git/hooks/commit-msg >h/pre-commit
			printf '#!/bin/sh\ngrep -c refs/heads/side >>log; :\n' >h/reference-transaction; chmod +x h/* .git/hooks/commit-msg; printf 'log\nstop\nh\n' >>.git/info/exclude`)
		s.silent(`git pull -q && echo mine >f && git stash -q && git stash pop -q && git commit -qam mine && git rebase -q --onto HEAD~2 HEAD~`)
		s.has(`head -1 log; rm log`, s.work+"/.git/hooks/commit-msg .git/COMMIT_EDITMSG")
		s.sh(`git config core.hooksPath h`)
		s.want("-p sealed", `git branch side; sort -u log | tail -1; rm log; touch stop; git commit -q --allow-empty -m x || cat log; rm stop`, "1\nh/pre-commit")

		// The user's own edit of a read-only file can be committed, and a work tree that the child makes has none.
		s.sh(`git config --unset core.hooksPath; echo mine >.vscode/s`)
		s.want("-p sealed", `git commit -qam settings && git show --format= --name-only`, ".vscode/s")
		s.silent(`git worktree add -q w HEAD~ && cd w && git checkout -q --detach main && echo x >.vscode/s && git commit -qam x`)
	})
}

func TestWhatGitCannotDoIsNamed(t *testing.T) {
	withColleague(t, "echo new >.vscode/s", func(s *site) {
		s.sh(`echo canary >.env; git -c protocol.file.allow=always submodule -q add ~/up module; git commit -qm module`)
		s.warned(`git submodule update`, "`git submodule` writes", "outside hermex")
		s.warned(`git clean -qfdx`, "cannot remove", ".env")
		s.warned(`git reset -q --hard origin/main`, "cannot change", ".vscode", "--writable")
		s.has(`cat .env`, "canary")
	})
}

func TestAPatchThatWouldStopHalfwayIsRefused(t *testing.T) {
	for _, change := range []string{"echo new >.vscode/s", "echo new >.vscode/n", ": >.vscode/empty", "git mv f .vscode/f"} {
		t.Run(change, func(t *testing.T) {
			withColleague(t, change, func(s *site) {
				s.sh(`git format-patch -1 --stdout origin/main >../p; git diff HEAD origin/main other >../harmless`)
				for _, script := range []string{`git apply ../p`, `git apply --check ../p && git apply <../p`, `cat ../p | git am -3`, "git apply <<'END'\n" + s.sh(`cat ../p`) + "END"} {
					s.warned(script, "the patch is refused", "--writable "+s.work+"/.vscode\n")
					s.has(`git status --short`, "")
				}
				s.silent(`git apply --stat ../p && git apply ../harmless && git restore other && git apply --include=other ../p`)
				s.want("-p sealed --writable .vscode", `git restore other; git apply ../p && cat other`, "new")
			})
		})
	}
}

func TestAPatchFromAScriptLosesNoEdit(t *testing.T) {
	for _, change := range []string{"echo new >.vscode/s", "git rm -q .vscode/s", "git mv .vscode/s moved", "chmod +x .vscode/s"} {
		t.Run(change, func(t *testing.T) {
			withColleague(t, change, func(s *site) {
				s.sh(`git diff HEAD origin/main >../p; echo mine >>f`)
				for _, script := range []string{`git apply ../p`, `cat ../p | git -c a.b=stash -C . apply --reject`, `git apply --check --apply ../p`} {
					s.sh(`echo '` + script + `' >../script`)
					if o := s.warned(`sh ../script`, "the patch is refused", ": .vscode/s\n", "--writable "+s.work+"/.vscode\n"); o.status == 0 {
						s.Errorf("%+v", o)
					}
					s.has(`git status --short; cat other`, "M f\nold")
				}
				s.sh(`echo 'git apply --check ../p && git apply --include=other ../p && git hash-object .vscode/s >hash' >../script`)
				s.silent(`sh ../script`)
				s.has(`git rev-parse HEAD:.vscode/s | diff - hash; cat other`, "new")
			})
		})
	}
}

func TestWhatAPatchHasRemovedIsNamed(t *testing.T) {
	withColleague(t, "echo new >.vscode/n; echo new >part/p", func(s *site) {
		s.sh(`git diff HEAD origin/main >../p; echo 'git apply ../p' >../script`)
		s.warned(`sh ../script`, s.work+"/other, "+s.work+"/part/p is gone", "git restore")
	})
}

func TestTheUsersOwnAttributesStayInForce(t *testing.T) {
	for name, place := range map[string]string{
		"usual":       `mkdir -p ~/.config/git; mv ~/lines ~/.config/git/attributes`,
		"named":       `git config --global core.attributesFile '~/lines'`,
		"conditional": `git config core.attributesFile '~/lines'; git config -f .git/x core.attributesFile /none; git config includeIf.onbranch:x.path x`,
		"tracked":     `mv ~/lines .gitattributes`,
	} {
		t.Run(name, func(t *testing.T) {
			withColleague(t, ":", func(s *site) {
				s.sh(`printf 's filter=crypt\nf eol=crlf\n' >~/lines; ` + place)
				s.want("-p sealed", `git check-attr filter .vscode/s; git check-attr eol f`, ".vscode/s: filter: crypt\nf: eol: crlf")
			})
		})
	}
}

func TestTheHintNamesAPathThatFreesGit(t *testing.T) {
	withColleague(t, "echo new >.vscode/s", func(s *site) {
		if o := s.under("-p sealed --writable .vscode/s", `git pull -q`); !strings.Contains(o.stderr, "or add --writable "+s.work+"/.vscode\n") {
			s.Errorf("%+v", o)
		}
		s.has(`git status --short`, "")
		s.want("-p sealed --writable .vscode", `git pull -q; cat .vscode/s`, "new")
	})
}

func TestASquashIsNotTakenForAStaleFile(t *testing.T) {
	withColleague(t, "echo new >.vscode/s", func(s *site) {
		s.sh(`git checkout -qb next origin/main; git checkout -q main; git checkout -q next; git commit -q --allow-empty -m more`)
		s.silent(`git reset -q --soft main && git commit -qm squashed`)
		s.has(`git show HEAD:.vscode/s`, "new")
	})
}

func TestABisectCannotTestAStaleFile(t *testing.T) {
	withColleague(t, "echo new >.vscode/s", func(s *site) {
		s.sh(`for n in 1 2 3 4; do echo $n >f; git commit -qam $n; done`)
		s.want("-p sealed", `{ git bisect start HEAD HEAD~4 && git bisect run grep -q '[12]' f; } >&2; git log -1 --format=%s bisect/bad; git bisect reset >&2`, "3")
		s.sh(`git cherry-pick origin/main`)
		if o := s.warned(`git bisect start HEAD HEAD~5 && git bisect run grep -q old .vscode/s`, "the bisect is stopped", ": .vscode/s"); o.status == 0 {
			s.Errorf("%+v", o)
		}
		s.has(`git restore --staged --worktree .vscode/s; git checkout -q main; git status --short; cat .vscode/s`, "new")
	})
}

func TestOnlyGitsUsersHearOfAnEditedReadOnlyFile(t *testing.T) {
	withColleague(t, "echo new >.vscode/s", func(s *site) {
		s.sh(`echo mine >.vscode/t`)
		s.silent(`ls`)
		s.warned(`git status`, ".vscode/t is read-only and differs")
		s.warned(`git checkout -q origin/main -- .vscode/s; git commit -qm taken`, "so it is stale: .vscode/s\n")
	})
}

func TestAMaskIsNeitherNewerNorInAPatch(t *testing.T) {
	testkit.Need(t, "make")
	withColleague(t, "echo theirs >.env.test", func(s *site) {
		s.sh(`echo KEY=canary >.env; printf 'include .env\nout: .env\n\techo "key=$(KEY)" >$@\n' >Makefile; make -s; touch -d '1 minute ago' .env out`)
		s.silent(`make -s`)
		s.has(`cat out`, "key=canary")
		s.sh(`echo mine >.env.test; git add .env.test; git commit -qm mine; git merge -q origin/main || :`)
		s.warned(`git status`, "it has a conflict")
		s.sh(`git merge --abort; echo edit >>.env.test`)
		if o := s.warned(`git diff`, ".env.test differs"); strings.Contains(o.stdout, "hermex") {
			s.Errorf("%+v", o)
		}
	})
}

func TestWhenAnEnvFileCountsAsTracked(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		const tracked = `rm -rf .git .env* new; git init -q; echo public >.env; seq 20 | xargs touch; git add -A; git commit -qm first; `
		s.sh(tracked + `git config splitIndex.maxPercentChange 100; git update-index --split-index`)
		s.want("-p sealed", `cat .env`, "public")
		s.sh(`git rm -q --cached .env`)
		s.want("-p sealed", `cat .env`, strings.TrimSpace(notice))

		s.sh(tracked + `git config core.autocrlf true; rm .env; git checkout -q .env; git gc -q`)
		if got := s.silent(`cat .env; ` + commitAll); got != "public\r\nA\tnew" {
			s.Errorf("with autocrlf: %q", got)
		}

		s.sh(tracked + `echo canary >.env.local; git add .env.local`)
		s.warned(`:`, ".env.local is staged and was never committed", "git rm --cached")
		s.sh(`git rm -q --cached .env.local; git add -N .env.local`)
		s.warned(`:`, "git rm --cached --force")

		s.sh(tracked + `mkdir .git/info/folder; touch .git/info/folder/f; echo canary >.env.local`)
		if got := s.silent(`cat .env.local; ` + commitAll); got != notice+"A\tnew" {
			s.Errorf("with a folder in info: %q", got)
		}

		s.under("-p sealed", `echo edit >>.env`)
		s.warned(`:`, "to keep the change, run `git add`", "no commit has the change")
		s.sh(`git add .env`)
		s.silent(`git commit -qam edit`)
		s.has(`git show HEAD:.env`, "public\nedit")
	})
}
