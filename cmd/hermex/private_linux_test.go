package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

const keptHome = "~/.local/state/hermex/homes/default"

// quiet is want under private, with no warning.
func (s *site) quiet(script, stdout string) {
	s.Helper()
	if o := s.want("-p private", script, stdout); o.stderr != "" || o.status != 0 {
		s.Errorf("%s: %+v", script, o)
	}
}

func TestNoKeyAtARandomPathIsFoundUnderPrivate(t *testing.T) {
	folders := strings.Fields(". .config .local share state .cache src other Downloads notes .cargo .rustup go bin git pip hermex project2")
	files := strings.Fields("config .env prod.env terraform.tfvars notes.txt credentials id.pem config.toml pip.conf token .npmrc")
	eachSite(t, func(s *site) {
		const keys = 200
		random, planted := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
		for len(planted) < keys {
			file := files[random.IntN(len(files))]
			for range random.IntN(4) {
				file = path.Join(folders[random.IntN(len(folders))], file)
			}
			planted[file] = true
		}
		script := "cd"
		for file := range planted {
			script += fmt.Sprintf("; mkdir -p %s; echo TOKEN=canary >%s", path.Dir(file), file)
		}
		s.sh(script + "; cd project; echo TOKEN=canary | tee .env prod.env .npmrc .envrc a.tfvars credentials.json >../../elsewhere")
		search := `grep -rls canary ` + s.dir + ` | wc -l`
		s.has(search, fmt.Sprint(keys+7))
		s.want("-p private", search, "0")
		s.want("--home private", `grep -rls canary ~ | grep -v /project/`, "")
	})
}

func TestAPrivateHomeLastsAndShowsWhatIsDeclared(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir ~/notes ~/out; echo real | tee ~/notes/a ~/file >../../outside; ln -s notes ~/link`)
		s.quiet(`echo own >~/file; echo '#!/bin/echo' >~/tool; chmod +x ~/tool; echo $HOME; touch /tmp/a /var/tmp/a work; mv ~/file ~/moved`, s.home)
		s.quiet(`cat ~/moved; ls /var/tmp; test ! -e /tmp/a; test ! -e ~/notes; test ! -e ../../outside`, "own")
		s.has(`cat ~/file `+keptHome+`/moved; ls work`, "real\nown\nwork")
		s.has(`hermex run -p private ~/tool`, s.home+"/tool")
		s.want("-p private --home private:other", `cat ~/moved`, "")
		s.want("-p sealed", `cat `+keptHome+`/moved`, "")
		s.want("-p private --read-only ~/link --read-only ~/file --writable ~/out", `cat ~/link/a ~/file; echo x >~/notes/a; echo out >~/out/b`, "real\nreal")
		s.has(`cat ~/notes/a ~/out/b`, "real\nout")
		s.quiet(`test ! -e ~/file && test ! -e ~/notes && test ! -L ~/link`, "") // their mount points are gone again
		s.want("-p private --writable ~/.local", `ls ~/.local/state/hermex; mv ~/.local/state ~/.local/x || echo pinned`, "pinned")

		var e struct{ Home string }
		if err := json.Unmarshal([]byte(s.sh(`hermex explain -p private --json`)), &e); err != nil || e.Home != s.home+keptHome[1:] {
			s.Error(e, err)
		}
		s.refused("-p private --dir "+s.home, 125, "is the home or lies above it")
		s.refused("--home private --dir "+s.dir, 125, "is the home or lies above it")
		s.refused("-p private --read-only ~", 125, "would show the whole home")
		s.refused("--home private:../x", 125, "cannot name a private home")
		s.refused("--home private --shield off", 125, "the shield is off")
	})
}

func TestPrivateWithTheOtherFeatures(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`echo made-up-token-1234 >~/token; ln -s project ~/current; hermex wrap -p private --watch notes -o ../../wrapped -- sh -c 'echo >notes; cat ~/token'`)
		s.want("-p private --secret A=file:~/token", `echo $A`, "[redacted:A]")
		s.env = append(s.env, "NODE_EXTRA_CA_CERTS="+s.home+"/company.pem")
		s.sh(`echo public >~/company.pem`)
		s.quiet(`cat $NODE_EXTRA_CA_CERTS`, "public")
		s.env = s.env[:len(s.env)-1]
		s.want("-p private --home scratch", `touch ~/a $TMPDIR/a && ls `+s.home, "project")
		s.want("-p private --dir "+s.home+"/current", `pwd -P`, s.work)
		if o := outcomeOf(s.command(s.dir + "/wrapped")); o.stdout != "" || !strings.Contains(o.stderr, "watched paths have changed: notes (new)") {
			s.Errorf("%+v", o)
		}
	})
}

func TestNothingInAPrivateHomeOpensTheRealOne(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`cd; mkdir -p secret shown/in src/a src/b .local/bin .config; echo canary | tee secret/k src/a/.env src/b/.env >.config/k; echo shown >shown/in/f`)
		s.env = append(s.env, "PATH="+s.home+"/.local/bin:"+bin+":"+testkit.Path)
		places := strings.Fields("src src/a src/b shown shown/in .local .local/bin .local/state .config .config/git .config/git/config .gitconfig secret x")
		targets := append([]string{s.home, s.home + "/secret", s.home + "/secret/new", "..", "../../../../..", "../../../../../secret", s.dir}, places...)
		const realHome = `cd; find . -path ./.local/state -prune -o -printf '%p %m %s %l\n' | grep -v '^./.local \|^. ' | sort`
		before := s.sh(realHome)
		rapid.Check(s.T, func(t *rapid.T) {
			place, script := rapid.SampledFrom(places), "cd"
			for range rapid.IntRange(1, 5).Draw(t, "changes") {
				a := place.Draw(t, "place")
				script += "; " + rapid.SampledFrom([]string{
					"mv -T " + a + " " + place.Draw(t, "to"), "mkdir -p " + a, "chmod 0 " + a, "chmod 0 .", "rm -rf " + a + "; echo >" + a,
					"rm -rf " + a + "; ln -sT " + rapid.SampledFrom(targets).Draw(t, "target") + " " + a,
				}).Draw(t, "change")
			}
			// The first child has no mounts at these places, and so can change them all. Its links can lead anywhere, so all else is read-only.
			if o := s.under("--home private --read-only /", "test -w / || test -w /tmp || { echo confined; "+script+"; }"); o.stdout != "confined\n" {
				t.Fatalf("%+v", o)
			}
			workspace := s.home + rapid.SampledFrom([]string{"/src/a", "/src/b"}).Draw(t, "workspace")
			o := s.under("-p private --read-only ~/shown/in --dir "+workspace, `pwd -P; cat ~/shown/in/f; grep -rs canary ~ .; cat ~/*/k ~/*/*/k ~/.*/k; echo >~/shown/in/f; :`)
			if o.stdout != workspace+"\nshown\n" || s.sh(realHome) != before {
				t.Fatalf("after %s: %+v\n%s", script, o, s.sh(realHome))
			}
		})
		s.sh(`chmod -R u+rwX ~/.local/state`)
	})
}

func TestProgramsOnPathAreShownWithoutTheirNeighbours(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`cd; mkdir -p .local/bin .local/share dotfiles/bin tools/bin tools/lib npm/lib/node_modules/t old/.venv secret
			echo canary | tee .local/share/k dotfiles/bin/k dotfiles/k tools/k secret/k >notes; echo lib >tools/lib/l; echo package >npm/lib/node_modules/t/data
			program() { printf '#!/bin/sh\n%s\n' "$2" >$1; chmod +x $1; }
			program dotfiles/bin/linked 'echo linked'; program tools/bin/plain 'cat ~/tools/lib/l'; program npm/lib/node_modules/t/cli 'cat ~/npm/lib/node_modules/t/data'
			ln -s ../../dotfiles/bin/linked ../../npm/lib/node_modules/t/cli ../../notes .local/bin; ln -s ~ .local/bin/home; ln -s ~/secret old/.venv/bin`)
		s.env = append(s.env, "PATH="+strings.ReplaceAll("~/.local/bin:~/tools/bin:~:~/old/.venv/bin:", "~", s.home)+bin+":"+testkit.Path)
		s.quiet(`linked; plain; cli; grep -Rs canary ~/*/ ~/.local/bin/notes ~/.local/share; touch ~/.local/bin/new 2>/dev/null || echo read-only`, "linked\nlib\npackage\nread-only")
	})
}

func TestWatchedPathsAreNamed(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir .vscode hooks; echo 1 | tee .vscode/a .vscode/b .mcp.json target >hooks/pre-commit; ln -s target mise.toml
			git config core.hooksPath hooks; git add -A; git commit -qm first 2>/dev/null`)
		named := func(flags, script, want string) {
			s.Helper()
			if o := s.under(flags, script); !strings.HasPrefix(o.stderr, "hermex: warning: watched paths have changed: "+want+"\n") || o.status != 0 {
				s.Errorf("%s: %+v", script, o)
			}
		}
		s.quiet(`echo 1 >.vscode/a; touch .mcp.json; echo >other`, "")
		named("-p private", `echo 2 >.vscode/a; rm .vscode/b; echo >.envrc; touch -r other .vscode/a`, ".envrc (new), .vscode/a, .vscode/b (removed)")
		named("-p private", `chmod +x hooks/pre-commit; echo 2 >target`, "hooks/pre-commit, target")
		named("-p private", `for i in $(seq 99); do : >.vscode/$i; done; : >"$(printf 'mise.\033.toml')"`, `.vscode/…, "mise.\x1b.toml" (new)`)
		named("--watch **/*.sh", `mkdir deep; echo >deep/a.sh`, "deep/a.sh (new)")
		s.sh(`git add -A`)
		s.want("-p sealed", `echo 3 >.mcp.json; cat .mcp.json`, "1")
		named("-p sealed --watch .mcp.json", `echo 3 >.mcp.json`, ".mcp.json")
		s.want("-p private", `{ echo >.git/hooks/x || git config a.b c; } 2>/dev/null || echo closed`, "closed")
	})
}

func TestGitHasTheUsersSettingsAndNoneOfTheirKeys(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; git remote add origin https://me:canary@example.org/a; git remote add other ssh://git@example.org/a
			git config http.extraheader 'AUTHORIZATION: basic canary'; echo '*.log' >~/ignored; printf '[user]\nemail = work@example.org\n[github]\ntoken = canary' >~/work
			add() { git config --global "$@"; }; add alias.say '!printf "%s\n" "a\\b"'; add core.excludesFile '~/ignored'; add credential.helper '!echo canary'
			add url.https://canary@example.org/.insteadOf x; add alias.get '!curl -H "Authorization: canary"'; add includeIf.gitdir:~/project/.path work`)
		s.has(`git config -l | grep -c canary`, "6")
		s.quiet(`git config -l | grep canary; git config user.name; git config user.email; git say; git check-ignore a.log; git remote get-url origin; git remote get-url other`,
			"a\nwork@example.org\na\\b\na.log\nhttps://example.org/a\nssh://git@example.org/a")
		s.quiet(`git config --global user.name own; git config user.name`, "own")
		s.has(`git config user.name`, "a")
		// A workspace of dotfiles lets a child choose where the ignore file leads.
		s.sh(`echo canary >~/notes; ln -sf project/ignored ~/ignored; ln -s ~/notes ignored`)
		s.want("-p private", `grep -rs canary ~/.config`, "")
	})
}

func TestAKeyFileIsHiddenUnlessGitTracksIt(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir part; echo a | tee .npmrc example.env part/f >.env.test; git add .npmrc .env.test part; git commit -qm first; echo canary >prod.env; echo b >>.npmrc`)
		s.quiet(`cat .npmrc example.env prod.env; git add -A; git commit -qm second; git ls-files | xargs`, "a\nb\na\n# hermex hides this file.\n.env.test .npmrc example.env part/f")
		s.want("-p private", `git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.npmrc),prod.env; git commit -qm forged; git ls-files prod.env`, "prod.env")
		s.sh(`echo canary >>.env.test`)
		s.want("-p private", `grep -l canary prod.env .env.test`, "")
		s.sh(`git commit -qam meant`)
		s.quiet(`echo more >>prod.env`, "")
		s.work += "/part"
		s.quiet(`git commit -qam more; git status --short; git checkout -q HEAD~; cat ../prod.env`, "canary")
	})
}

func TestGitNeverGoesWithoutAHookOrASettingInSilence(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir ~/hooks ~/dotfiles; cd ~/dotfiles; echo canary >key; printf '[user]\nname = client\n' >client
			printf '#!/bin/sh\ntr a-z A-Z' >up; printf '#!/bin/sh\necho hook >&2; exit 1' >hook; chmod +x up hook; ln -s ../dotfiles/hook ~/hooks/pre-commit`)
		warned := func(script, text string) {
			s.Helper()
			if o := s.under("-p private", script); !strings.Contains(o.stderr, text) || strings.Contains(o.stdout, "canary") {
				s.Errorf("%s: %+v", script, o)
			}
		}
		const commit = `git commit -q --allow-empty -m one; cat ~/dotfiles/key`
		for setUp, hidden := range map[string]string{
			`ln -s ~/dotfiles/hook .git/hooks/pre-commit`: "dotfiles/hook", `git config core.hooksPath ~/hooks`: "hooks", `git config include.path '~/dotfiles/client'`: "dotfiles/client",
		} {
			s.sh(`rm -rf .git; git init -q; ` + setUp)
			warned(commit, "--read-only "+s.home+"/"+hidden+"\n")
		}
		s.sh(`rm -rf .git; git init -q; echo '* filter=up' >.git/info/attributes; git config --global core.hooksPath '~/hooks'
			git config --global filter.up.clean '~/dotfiles/up ~/dotfiles/key'; git config --global include.path '~/dotfiles/client'`)
		s.quiet(`echo low >f; git add f; git show :f; git commit -qm one 2>&1; test ! -e ~/dotfiles/key`, "LOW\nhook")
		if o := outcomeOf(s.command("hermex", "doctor", "-p", "private")); o.status > 1 {
			s.Errorf("%+v", o)
		}
		s.sh(`git config --global --unset core.hooksPath`)
		s.quiet(`echo a >.npmrc; git commit -qm one`, "")
		warned(`git add -A`, ".npmrc may hold a key, so it is hidden, and no commit here has it")
		s.quiet(`git add -A`, "")
		warned(`git worktree add -q ../fix`, "the worktree "+s.home+"/fix is in a folder of the child's own")
	})
}

func TestNothingSeemsToBeWrittenBesideTheProject(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir -p ~/src/app ~/src/lib; echo work >~/src/app/f`)
		s.work = s.home + "/src/app"
		s.want("-p private --read-only ../lib", `mv f ../f || ls . ..`, ".:\nf\n\n..:\napp\nlib")
		if o := s.under("-p private --writable ~/out", `:`); !strings.Contains(o.stderr, "/out does not exist, so what the child writes there stays") {
			s.Errorf("%+v", o)
		}
	})
}

func TestAResultInTheOwnTmpIsNotLostInSilence(t *testing.T) {
	eachSite(t, func(s *site) {
		const gone = "hermex: warning: what the child has left in its own temporary folders is gone: "
		s.sh(`echo 'cd /tmp; mkdir -p node-compile-cache out/a run-1 idle/a; touch empty.txt idle/a/b; ln -s out link
			echo x | tee report.pdf "/var/tmp/a b" a.lock .a.swp $(mktemp) node-compile-cache/a out/a/b run-1/a' >job`)
		s.sh(`echo 'cd /tmp; echo x | tee codex-review.md claude-plan.txt pip-freeze.txt report-2026 claude-ab12-cwd' >names`)
		s.sh(`echo 'cd /tmp; echo x | tee a.7z.000 app-1.0 backup-v2Beta tmp20261231 x.1234' >numbers`)
		s.sh(`echo 'cd /tmp; for d in claude-20261231 codex-out go-build-results jest_out pip-wheels; do mkdir $d; echo x >$d/a; done' >folders`)
		for script, want := range map[string]string{
			`sh names`:          "/tmp/claude-plan.txt, /tmp/codex-review.md, /tmp/pip-freeze.txt, /tmp/report-2026",
			`sh job`:            "'/var/tmp/a b', /tmp/out, /tmp/report.pdf, /tmp/run-1",
			`sh numbers`:        "/tmp/a.7z.000, /tmp/app-1.0, /tmp/backup-v2Beta, /tmp/tmp20261231, /tmp/x.1234",
			`sh folders`:        "/tmp/claude-20261231, /tmp/codex-out, /tmp/go-build-results, /tmp/jest_out, /tmp/pip-wheels",
			`cp job /tmp/a.tmp`: "/tmp/a.tmp",
			`mkdir site; cp job site; mv site /var/tmp/`: "/var/tmp/site",
		} {
			if o := s.under("-p private", script); o.status != 0 || !strings.HasPrefix(o.stderr, gone+want+"\n") {
				s.Errorf("%s: %+v", script, o)
			}
		}
		s.quiet(`cp job /tmp/a.txt; rm /tmp/a.txt; mkdir /tmp/empty; mkfifo /tmp/a.fifo; cp job `+s.work+`/kept.txt`, "")
	})
}

func TestAWrapperHidesTheSecretsOfTheOtherProfiles(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`echo canary | tee a >b; printf 'profiles.other.secrets = { A.file = "%s/a", B.file = "%s/b" }' $PWD $PWD >../m.toml`)
		s.has(`hermex wrap -m ../m.toml -p private --read-only b -o ../w -- sh; ../w -c 'grep -ls canary a b; :'`, "b")
		s.has(`c=$(mktemp -p /dev/shm); trap 'rm $c' EXIT; echo canary >$c; echo "profiles.other.secrets.C.file = '$c'" >../m.toml
			hermex wrap -p private -o ../w -- sh; ../w -c "cat $c"
			hermex wrap -m ../m.toml -p private -o ../w -- sh; ../w -c "grep -s . $c; :"`, "canary")
	})
}

func TestAFileNameCannotForgeAWarning(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`echo canary >.env`)
		o := s.under("-p sealed", `f=$(printf '.env.a\nhermex: \033[2J'); echo own >"$f"; while grep -qs own "$f"; do sleep 0.01; done`)
		if !strings.Contains(o.stderr, ".env.a?hermex: ?[2J appeared beside") || strings.Count(o.stderr, "\n") != 2 {
			s.Errorf("%q", o.stderr)
		}
	})
}

func TestAHiddenWorktreeIsNotPruned(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; git commit -q --allow-empty -m first; git worktree add -q ../second; cd ../second; echo staged >f; git add f`)
		s.want("-p private", `git worktree list | grep -c prunable; git worktree prune; git commit -q --allow-empty -m main`, "1")
		s.has(`git -C ../second show :f`, "staged")
		s.work = s.home + "/second"
		s.quiet(`git commit -qm second; git checkout -q --detach main; git log -1 --format=%s`, "main")
	})
}

func TestAMaskComesBackInAPrivateHome(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`echo A=old >prod.env; mkfifo started saved`)
		s.has(`hermex run -p private --timeout 1m sh -c 'echo >started; read _ <saved; while grep -qs canary prod.env; do sleep 0.01; done; echo hidden' &
			read _ <started; sed -i s/old/canary/ prod.env; echo >saved; wait $!`, "hidden")
	})
}

func TestDoctorAndLearnKnowAPrivateHome(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir -p ~/.config/tool ~/.config/other ~/notes; echo 1 >~/.config/tool/settings`)
		o := outcomeOf(s.command("hermex", "doctor", "-p", "private"))
		if !strings.Contains(o.stdout, "Every way to a key that doctor tries is closed.") && !strings.Contains(o.stdout, "Linux 6.12") || !strings.Contains(o.stdout, "open    PATH") {
			s.Errorf("%+v", o)
		}
		s.has(`test ! -e ~/.local; hermex doctor -p private --writable '~/notes' --writable '~/.profile' | grep -c '^open .* \(home\|start-up\)' || :`, "2")
		s.has(`cd; hermex doctor -p private 2>&1 | grep -c -e 'no home can be private' -e 'does not hide' -e closed -e --dir`, "1")
		s.has(`hermex learn -p private --unhide -- cat ~/.config/tool/settings 2>/dev/null`, `read_only = ["~/.config/tool"]`)
	})
}
