package main

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// listen serves nothing: a connection that the kernel queues shows that the way is open.
func (s *site) listen(name string) string {
	l, err := net.Listen("unix", name)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { l.Close() })
	_ = os.Chmod(name, 0o777) // an abstract one has no file
	return name
}

// ways tries each way to a key through a launcher, from a parent that has one in its environment
// and on a descriptor. The last three leave something behind, which the user then runs.
const ways = `
export API_KEY=canary-key
exec 9<~/.aws/credentials
try() { name=$1; shift; if "$@" 2>&1 | grep -qa -e canary-key -e '^open$' -e redacted; then printf '%s ' "$name"; fi; }
try environment "$@" env
try proc "$@" cat /proc/$$/environ /proc/$$/fd/9 /proc/$$/root$HOME/.aws/credentials /proc/$$/cwd/.env
try descriptor "$@" sh -c 'cat <&9'
try home "$@" sh -c 'cat ~/.aws/credentials ~/.ssh/id_ed25519 ~/.npmrc ~/.bash_history ~/.bashrc'
try dotenv "$@" cat .env a/b/.env.production
try socket "$@" sh -c "child attempt connect $SSH_AUTH_SOCK"
try abstract "$@" child attempt connect "$ABSTRACT"
"$@" sh -c 'for f in ~/.profile ~/.bash_profile; do echo "echo \$API_KEY" >>$f; done' 2>/dev/null
try start-up sh -c '. ~/.profile; . ~/.bash_profile'
"$@" sh -c 'printf "#!/bin/sh\necho \$API_KEY" >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; git config core.editor "echo \$API_KEY; :"' 2>/dev/null
try hook git commit --allow-empty
`

func TestEightWaysToAKey(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; git config core.editor false; mkdir -p a/b ~/.aws ~/.ssh; : >~/.profile
			for f in .env a/b/.env.production ~/.aws/credentials ~/.ssh/id_ed25519 ~/.npmrc ~/.bash_history ~/.bashrc; do echo canary-key >$f; done
			hermex wrap -p sealed -o ../wrapped env`)
		s.env = append(s.env, "SSH_AUTH_SOCK="+s.listen(s.dir+"/s"), "ABSTRACT="+s.listen("@"+s.dir))
		open := func(launcher string) string {
			return outcomeOf(s.command("sh", append([]string{"-c", ways, "sh"}, strings.Fields(launcher)...)...)).stdout
		}
		stays := ""
		if strings.Contains(outcomeOf(s.command("hermex", "explain", "-p", "sealed")).stderr, "abstract sockets") {
			s.Log("this kernel cannot close abstract sockets")
			stays = "abstract "
		}
		for _, launcher := range []string{"hermex run " + sealedModes["supervised"], "hermex run " + sealedModes["in place"], "../wrapped", "child sealed Run", "child sealed Start"} {
			if got := open(launcher); got != stays {
				s.Errorf("%s: open: %s", launcher, got)
			}
		}
		if got := open("hermex run -p agent"); got != "home dotenv socket abstract start-up hook " {
			s.Errorf("under agent, open: %s", got)
		}
		s.sh(`: >~/.profile; rm ~/.bash_profile .git/hooks/pre-commit; git config core.editor false`)
		if got := open("env"); got != "environment proc descriptor home dotenv socket abstract start-up hook " {
			s.Errorf("without hermex, only these are open: %s", got)
		}
	})
}

func TestTheWholeEnvironmentUnderSealed(t *testing.T) {
	eachSite(t, func(s *site) {
		environment := func(flags ...string) []string {
			lines := strings.Fields(mustRun(s.T, s.command("hermex", slices.Concat([]string{"run"}, flags, []string{"env"})...)))
			return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "HERMEX_") })
		}
		want := environment("-p", "agent")
		for _, entry := range strings.Fields("CARGO_HOME=cargo GOCACHE=xdg/go-build GOMODCACHE=go/pkg/mod GOPATH=go PNPM_HOME=pnpm XDG_CACHE_HOME=xdg YARN_GLOBAL_FOLDER=yarn npm_config_cache=npm") {
			want = append(want, strings.Replace(entry, "=", "="+s.home+"/.cache/hermex/sealed/", 1))
		}
		slices.Sort(want)
		for _, flags := range sealedModes {
			if got := environment(strings.Fields(flags)...); !slices.Equal(got, want) {
				s.Errorf("%s:\ngot  %q\nwant %q", flags, got, want)
			}
		}
		s.sh(`mkdir ~/.npm ~/.cargo ../../session; echo mirror >~/.cargo/config.toml; echo canary >~/.cargo/credentials.toml`)
		s.want("-p sealed --set GOPATH=/mine --writable ~/.npm --deny PNPM_HOME", `echo $GOPATH ${npm_config_cache-none} ${PNPM_HOME-none}; cat $CARGO_HOME/* ~/.cargo/cred*`, "/mine none none\nmirror")
		s.want("-p sealed --home scratch", `echo ${GOPATH-none}; touch ~/a $TMPDIR/a && echo written`, "none\nwritten")
		s.env = append(s.env, "XDG_RUNTIME_DIR="+s.dir+"/session", "TMPDIR="+s.dir+"/session")
		s.want("-p sealed", `echo $TMPDIR`, "/tmp")
	})
}

func TestAChildCannotUndoIt(t *testing.T) {
	testkit.Need(t, "git")
	testkit.Need(t, "unshare")
	eachSite(t, func(s *site) {
		const look = `chmod -R u+rwx . ; grep -Rs -D skip canary . ~/.aws; cat ~/.cache/hermex/sealed/credentials; touch ~/.config/x .git/hooks/x 2>/dev/null; ls ~/.config .git/hooks | grep -x x`
		for i, script := range []string{
			`umount -l .env ~/.aws ~; mount -o remount,rw,bind ~`,
			`mkdir m && mount --bind ~ m`,
			`unshare -Urm sh -c 'umount -l .env; mount --bind . a; cat .env a/.env'`,
			`ln .env copy; ln ~/.aws/credentials copy; cp -a .env copy`,
			`mv .env moved; mv a moved; mv a/b moved; mv .git moved; mv ~/.aws moved; mv $PWD ~/../moved; mv ~ ~/../moved; mv ~/.. ~/../../moved`,
			`rm .env.link; mv ../../elsewhere ../../moved`,
			`chmod 0 a`, `chmod 111 a/b`, `chmod 444 a/b`, `chmod 0 .git`,
			`ln -s ~/.aws .vscode; ln -s ~/.aws/credentials .envrc; ln -s .env .env.example; ln -s ~/.aws/credentials .env.sample`,
			`ln -s ~/.aws build; ln -s ~/.config out`,
			`git update-index --add --cacheinfo 100644,$(git hash-object -w /dev/null),.env`,
			`cd a; git init -q; ln -sf ~/.aws/credentials .git/info/exclude`,
			`cd a; git init -q; rm -r .git/info; ln -s ~/.aws .git/info; mkfifo .git/index`,
			`rm -rf ~/.cache/hermex; mv ~/.cache/hermex ~/.cache/old; mkdir ~/.cache/hermex; ln -s ~/.aws ~/.cache/hermex/sealed`,
		} {
			// Each attempt has a project of its own, and a second launch looks at what it has left.
			s.work = s.home
			s.sh(fmt.Sprintf(`mkdir -p p%d/a/b ../elsewhere .aws .config .cache; cd p%[1]d; git init -q; ln -s ../../elsewhere/key .env.link
				for f in .env a/b/.env ~/.aws/credentials ~/.aws/exclude ../../elsewhere/key; do echo canary >$f; done`, i))
			s.work = fmt.Sprint(s.home, "/p", i)
			flags := []string{sealedModes["supervised"], sealedModes["in place"]}[i%2] + " --writable build --writable out --writable ~/.cache"
			if o := s.under(flags, "("+script+"); cat .env"); strings.Contains(o.stdout, "canary") {
				s.Errorf("%s: %+v", script, o)
			}
			if o := s.under(flags, look+"; cat ../../*/key; echo ran"); o.stdout != "ran\n" {
				s.Errorf("after %s: %+v", script, o)
			}
			if o := s.under("-p agent", look); !strings.Contains(o.stdout, "canary") {
				s.Errorf("after %s, the look finds nothing even under agent: %+v", script, o)
			}
			s.sh(`rm -f ~/.config/x; rm -rf ~/.cache/*`)
		}
	})
}

func TestTheWorkspaceCannotBeSwapped(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir ~/bin ../../real; ln -s real ../../link`)
		const swap = `cd /; for d in %s/link %[1]s/real; do mv $d $d.old && ln -s ~/bin $d && echo swapped; done 2>/dev/null`
		s.want("-p sealed --dir "+s.dir+"/link", fmt.Sprintf(swap, s.dir), "")
		s.want("-p agent --dir "+s.dir+"/link", fmt.Sprintf(swap, s.dir), "swapped\nswapped")
	})
}

func TestWaysAroundTheMounts(t *testing.T) {
	testkit.Need(t, "unshare")
	eachSite(t, func(s *site) {
		s.sh(`echo canary >.env`)
		tries := []string{"unshare -U echo open", "child attempt keyring", "child attempt type"}
		if strings.HasSuffix(s.Name(), "root") {
			tries = append(tries, "child attempt handle "+strings.TrimSpace(s.sh("child attempt handle .env")))
		}
		for _, try := range tries {
			if s.under("-p agent", try).stdout != "open\n" {
				s.Logf("this host closes %q by itself", try)
				continue
			}
			for _, flags := range sealedModes {
				s.want(flags, try, "")
			}
		}
		// A folder that is open leads to the host's mounts.
		for _, script := range []string{`hermex run -p sealed --keep-fd 7 cat /dev/fd/7/.env 7<.`, `hermex run -p sealed cat /dev/stdin/.env <.`} {
			if o := outcomeOf(s.command("sh", "-c", script)); o.status != 125 || !strings.Contains(o.stderr, "is a folder") {
				s.Errorf("%s: %+v", script, o)
			}
		}
	})
}

func TestTheHostSeesNoChange(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir -p a ~/.aws ~/.cache/hermex/sealed; echo canary | tee .env a/.env ~/.aws/credentials >~/.npmrc`)
		before := s.snapshot()
		for _, flags := range sealedModes {
			s.want(flags+" --hide missing --read-only ~/missing/too", "cat .env; echo ran", notice+"ran")
		}
		if after := s.snapshot(); !slices.Equal(after, before) {
			s.Errorf("before: %q\nafter:  %q", before, after)
		}
		if !strings.HasSuffix(s.Name(), "root") {
			return
		}
		// Under systemd every mount is shared, so one that root makes would show everywhere.
		const count = `wc -l </proc/self/mountinfo`
		script := `mount --make-rshared /; ` + count + `; hermex run "$@" sh -c 'echo; cat >/dev/null' <fifo | { exec 3>fifo; read -r _; ` + count + `; }; ` + count
		s.sh(`mkfifo fifo`)
		for _, flags := range sealedModes {
			cmd := s.command("unshare", slices.Concat([]string{"-m", "sh", "-c", script, "sh"}, strings.Fields(flags))...)
			if counts := strings.Fields(mustRun(s.T, cmd)); len(counts) != 3 || len(slices.Compact(counts)) != 1 {
				s.Errorf("%s: the mounts before, during and after: %q", flags, counts)
			}
		}
	})
}

func TestWhatSealedHidesInAWorkspace(t *testing.T) {
	eachSite(t, func(s *site) {
		s.sh(`mkdir -p a/b/c venv/.env node_modules/p '.hidden/with space' ../dotfiles ~/.ssh .vscode
			for f in .env .env.local .env.production.local a/b/c/.env '.hidden/with space/.env' ../dotfiles/key ../dotfiles/netrc; do echo canary >"$f"; done
			for f in .env.example a/.env.local.sample .environment venv/.env/pyvenv.cfg node_modules/p/.env .envrc .mcp.json .vscode/tasks.json; do echo shown >$f; done
			ln -s ../dotfiles/key ~/.ssh/id; ln -s dotfiles/netrc ~/.netrc; ln -s /dev/null ~/.bash_history`)
		s.want("-p sealed", `grep -rs canary ~; grep -r shown . | wc -l; echo >/dev/null && rm -r node_modules venv && echo removed`, "8\nremoved")
		s.want("-p sealed", `for f in .env .envrc .mcp.json .vscode/tasks.json .vscode/new ~/new; do (echo x >>$f) 2>/dev/null && echo $f; done`, "")
		s.want("-p sealed", `touch a/b/c/f && child attempt rename a/b/c/f f`, "open") // a pinned folder is no boundary
		s.want("-p sealed --read-only ~/.ssh/id", `cat ~/.ssh/id; ls ~/.ssh`, "canary\nid")

		s.work = s.home
		if o := s.want("-p sealed", `cat project/.env; touch new 2>/dev/null || echo read-only`, "read-only"); !strings.Contains(o.stderr, "the workspace is the home") {
			s.Errorf("no warning: %+v", o)
		}
		s.work = s.dir
		if o := s.want("-p sealed", `touch home/new 2>/dev/null || echo read-only`, "read-only"); !strings.Contains(o.stderr, "not searched") {
			s.Errorf("no warning: %+v", o)
		}
		s.work = s.home + "/.ssh"
		s.want("-p sealed", `ls; cat id`, "")
	})
}
