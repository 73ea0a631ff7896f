package main

import (
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// commitAll adds a file and commits everything. It prints what the commit changed, or that there was none.
const commitAll = `echo $$ >>new; git add -A && git commit -qm work && git show --format= --name-status || echo failed`

const notice = "# hermex hides this file.\n"

func TestGitNeverCommitsAMask(t *testing.T) {
	testkit.Need(t, "git")
	for name, init := range map[string]string{
		"plain": "git init -q", "index 4": "git init -q; git config index.version 4", "split index": "git init -q; git config core.splitIndex true",
		"SHA-256": "git init -q --object-format=sha256",
	} {
		t.Run(name, func(t *testing.T) {
			eachSite(t, func(s *site) {
				s.sh(init + `; mkdir -p a secrets/deep; echo public | tee .env.test secrets/README secrets/deep/ca.pem >new; ln -s README secrets/link
					git add -A; git commit -qm first; echo canary | tee .env 'a/.env.[x] ' >secrets/key`)
				const flags = "-p sealed --hide secrets"
				o := s.want(flags, `grep -rh -e canary -e public . --exclude-dir=.git --exclude=new; `+commitAll, "public\npublic\npublic\nM\tnew")
				if strings.Count(o.stderr, "warning") != 1 || !strings.Contains(o.stderr, "secrets is not hidden whole") {
					s.Errorf("%+v", o)
				}
				s.want(flags, `git add -f .env 2>&1 | grep -o hidden-by-hermex; git add -f a 2>/dev/null; git stash -qu; git clean -qfdx; git gc -q; git status --short; git ls-files .env a`, "hidden-by-hermex")
				s.want(flags+" --hide .git", `cat .env.test secrets/README`, "")
				s.want("--read-only .env.test -p sealed", `(: >>.env.test) 2>/dev/null || echo read-only`, "read-only")

				// With content that git does not hold, a tracked file is a secret again.
				s.sh(`echo canary | tee .env.test >secrets/deep/ca.pem`)
				o = s.want(flags, `cat .env.test secrets/deep/ca.pem; git commit -qam all; `+commitAll, notice+"failed")
				if strings.Count(o.stderr, "--skip-worktree") != 2 {
					s.Errorf("%+v", o)
				}
				s.want(flags, `git add new && git commit -qm one && git show --format= --name-status`, "M\tnew")
				s.sh(`git update-index --skip-worktree .env.test secrets/deep/ca.pem`)
				s.want(flags, `cat .env.test secrets/deep/ca.pem; `+commitAll, notice+"M\tnew")

				if got := s.sh(`git log --format= --name-status -- . ':!new' | cut -c1 | uniq; cat .env secrets/key; grep -c hermex .git/info/exclude || :`); got != "A\ncanary\ncanary\n0\n" {
					s.Errorf("afterwards: %q", got)
				}
			})
		})
	}
}

func TestTheObjectFormatIsReadAsGitReadsIt(t *testing.T) {
	testkit.Need(t, "git")
	for name, c := range map[string]struct{ format, change string }{
		"no spaces":   {"sha256", `sed -i 's/objectformat = /objectformat=/' .git/config`},
		"quoted":      {"sha256", `sed -i /objectformat/d .git/config; printf '[Extensions] objectFormat = "sha"\\\r\n256 ; why\r\n' >>.git/config`},
		"a link":      {"sha256", `mv .git/config .git/real; ln -s real .git/config`},
		"a comment":   {"sha1", `echo '# objectformat = sha256' >>.git/config`},
		"the last":    {"sha1", `git config core.repositoryformatversion 1; printf '[extensions]\nobjectformat = sha256\nobjectformat = sha1\n' >>.git/config`},
		"no version":  {"sha1", `printf '[extensions]\nobjectformat = sha256\n' >.git/config`},
		"an included": {"sha1", `printf '[extensions]\nobjectformat = sha256\n' >.git/more; git config include.path more`},
	} {
		t.Run(name, func(t *testing.T) {
			eachSite(t, func(s *site) {
				s.sh(`git init -q --object-format=` + c.format + `; mkdir secrets; echo public >secrets/a; git add -A; git commit -qm first; ` + c.change)
				s.want("-p sealed --hide secrets", `git add -A && git status --short && echo done`, "done")
			})
		})
	}
}

func TestGitInANewRepository(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`echo canary >.env`)
		s.want("-p sealed", `git init -q; `+commitAll, "failed")
		s.want("-p sealed", commitAll, "A\tnew")
	})
}

// Go refuses SHA-1 in that mode, so nothing proves that git holds the content.
func TestATrackedFileStaysHiddenWhereFIPSForbidsItsHash(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.env = append(s.env, "GODEBUG=fips140=only")
		for format, want := range map[string]string{"sha1": notice + "failed", "sha256": "public\nA\tnew"} {
			s.sh(`rm -rf .git new; git init -q --object-format=` + format + `; echo public >.env.test; git add -A; git commit -qm first`)
			s.want("-p sealed", `cat .env.test; `+commitAll, want)
		}
	})
}

func TestGitKeepsItsOwnListsAndChangesBranch(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; echo one >.env.test; git add -A; git commit -qm one; git checkout -qb two; echo two >.env.test; git commit -qam two
			echo canary | tee .env mine >.env.local; echo mine >>.git/info/exclude; echo 'new label=kept' >.git/info/attributes`)
		s.want("-p sealed", `git checkout -q main; cat .env.test; git status --short; git check-attr label new`, "one\nnew: label: kept")
		// The project's own list comes before the one that hermex adds to.
		s.want("-p sealed", `echo '!.env.local' >.gitignore; `+commitAll, "failed")
		s.sh(`rm -r .gitignore .git/info`)
		s.want("-p sealed", `cat .env; `+commitAll, "failed")
	})
}

func TestSealedSearchesAllThatGitCanCommit(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir a b; touch a/f; git add -A; git commit -qm first; git worktree add -q ../tree; git worktree add -q inner
			echo inner >>.git/info/exclude; echo canary | tee .env >b/.env; echo shown >b/.env.example`)
		for _, folder := range []string{"project/a", "tree", "project/inner/a"} {
			s.work = s.home + "/" + folder
			const look = `cd ~/project; grep -h -e canary -e shown .env b/.env*; git add -nA`
			s.want("-p agent", look, "canary\ncanary\nshown\nadd '.env'\nadd 'b/.env'\nadd 'b/.env.example'")
			s.want("-p sealed", look, "shown\nadd 'b/.env.example'")
		}
	})
}

func TestGitWhoseFolderIsOutsideTheWorkspace(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q ../library; git -C ../library commit -q --allow-empty -m first
			git init -q; mkdir part; git -c protocol.file.allow=always submodule -q add ../library module; git commit -qm first; git worktree add -q ../tree`)
		const hook = `hooks=$(git rev-parse --git-path hooks); (: >$hooks/pre-commit || git config core.fsmonitor x || test -f .git && : >>.git) 2>/dev/null && echo hooked`
		for folder, want := range map[string]string{"tree": "new", "project/part": "part/new", "project/module": "new"} {
			s.work = s.home + "/" + folder
			s.sh(`echo canary >.env`)
			s.want("-p sealed", `cat .env; `+hook+`; `+strings.Replace(commitAll, "-A", ".", 1), notice+"A\t"+want)
			s.want("-p sealed --read-only .", `git commit -q --allow-empty -m x 2>/dev/null || echo failed`, "failed")
		}
		s.work = s.home + "/project"
		s.want("-p sealed", `cd module; `+hook, "")
		s.want("-p agent", `cd module; `+hook, "hooked")

		// A .git that a child has written opens no other repository.
		s.work = s.home
		s.sh(`mkdir other`)
		s.work = s.home + "/other"
		for _, folder := range []string{"project/.git", "project/.git/worktrees/tree", "project/.git/modules/module"} {
			s.sh(`echo gitdir: ~/` + folder + ` >.git`)
			s.want("-p sealed", `touch ~/`+folder+`/x 2>/dev/null || echo read-only`, "read-only")
		}
	})
}

func TestWarningsOfHooksThatCannotBeProtected(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q`)
		s.silent(`:`)
		s.warned(`echo elsewhere >.git/commondir`, "commondir makes git")
		s.sh(`rm -r .git/hooks`)
		s.warned(`:`, "commondir makes git", "hooks does not exist")
		for setting, warning := range map[string]string{
			"core.hooksPath missing": "missing does not exist", "include.path ../local": "local does not exist",
			"extensions.worktreeConfig true": "config.worktree does not exist", "core.hooksPath .": "which holds the workspace",
		} {
			s.sh(`rm -rf .git; git init -q; git config ` + setting)
			s.warned(`:`, warning)
		}
	})
}
