package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A session is a shell that stays behind hermex while the test changes files outside.
type session struct {
	*site
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
}

func (s *site) session(argv ...string) *session {
	c := &session{site: s, cmd: s.command(argv[0], argv[1:]...)}
	c.in, _ = c.cmd.StdinPipe()
	out, _ := c.cmd.StdoutPipe()
	c.out, c.cmd.Stderr = bufio.NewReader(out), &c.stderr
	if err := c.cmd.Start(); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { c.end() })
	c.ask(":")
	return c
}

func (c *session) ask(script string) string {
	c.Helper()
	fmt.Fprintf(c.in, "(%s) 2>/dev/null </dev/null; echo '\x01'\n", script)
	text, err := c.out.ReadString(1)
	if err != nil {
		c.Fatalf("%s: %v, after %s", script, err, c.end())
	}
	return strings.TrimSpace(strings.TrimSuffix(text, "\x01"))
}

func (c *session) awaits(script, want string) {
	c.Helper()
	testkit.Eventually(c.T, script+" to print "+want, func() bool { return c.ask(script) == strings.TrimSpace(want) })
}

func (c *session) is(script, want string) {
	c.Helper()
	if got := c.ask(script); got != strings.TrimSpace(want) {
		c.Errorf("%s\ngot  %q\nwant %q", script, got, want)
	}
}

func (c *session) end() (stderr string) {
	c.in.Close()
	_ = c.cmd.Wait()
	return c.stderr.String()
}

const canWrite = `w() { for f; do if test -w $f; then echo $f; fi; done; }; w `

func TestProtectionsLastAsLongAsTheChild(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir -p .vscode pkg ~/.aws ~/.config; echo canary | tee .env pkg/.env ~/.aws/credentials >~/.npmrc; : >.envrc; : >.vscode/s`)
		inPlace := s.session("hermex", "run", "-p", "sealed", "--redact=false", "sh")
		c := s.session("hermex", "run", "-p", "sealed", "sh")
		for _, save := range []string{
			`sed -i s/x/y/ .env`, `rm .env; echo canary >.env`, `mv .env .env~; echo canary >.env`,
			`echo canary >.env.local`, `rm -r pkg; mkdir pkg; echo canary >pkg/.env`,
			`sed -i s/x/y/ ~/.npmrc`, `rm -r ~/.aws; mkdir ~/.aws; echo canary >~/.aws/credentials`, `mkdir ~/.config/gh; echo canary >~/.config/gh/hosts.yml`,
		} {
			s.sh(save)
			c.awaits(`grep -rl canary ~`, "")
			if inPlace.ask(`grep -rl canary ~`) == "" {
				s.Errorf("%s does not show the file to a child in place", save)
			}
		}
		c.is(`cat .env .env.local; git clean -qfdx; git add -A; git ls-files`, notice+notice+".envrc\n.vscode/s")
		s.has(`cat .env .env.local pkg/.env`, "canary\ncanary\ncanary")

		s.sh(`git config user.name other; sed -i s/x/y/ .envrc; rm -r .vscode .git/hooks; mkdir .vscode .git/hooks`)
		const protected = canWrite + `.git/config .git/hooks .envrc .vscode`
		inPlace.is(protected, ".git/config\n.git/hooks\n.envrc\n.vscode")
		c.awaits(protected, "")
		c.awaits(`git config user.name`, "other")
		s.sh(`echo mine >>.git/info/exclude; : >mine`)
		c.awaits(`git check-ignore mine`, "mine")

		// Its keeper holds the capabilities that make the mounts.
		c.is(`ls /proc/$PPID/root/ /proc/$PPID/fd/ >/dev/null || echo closed`, "closed")
		if stderr := c.end(); !strings.Contains(stderr, ".env.local appeared beside") || strings.Contains(stderr, "canary") {
			s.Error(stderr)
		}
	})
}

func TestTheChildsOwnFilesAreNotTakenFromIt(t *testing.T) {
	testkit.Need(t, "git")
	eachSite(t, func(s *site) {
		s.sh(`git init -q; mkdir app; echo public >app/.env.test; git add -A; git commit -qm one
			git checkout -qb two; echo public >app/.env.ci; git add -A; git commit -qm two; git checkout -q main; echo canary >app/.env`)
		c := s.session("hermex", "run", "-p", "sealed", "sh")
		c.ask(`echo own >.env; mkdir .vscode; git init -q sub; sed -i s/public/edited/ app/.env.test; git checkout -q two`)
		s.sh(`echo canary >app/.env.local`) // when that is hidden, hermex has seen the rest
		c.awaits(`cat app/.env.local`, notice)
		c.is(`cat .env app/.env.test app/.env.ci; `+canWrite+`.env app/.env.test app/.env.ci .vscode sub/.git/config | wc -l`, "own\nedited\npublic\n5")
	})
}

func TestEveryWayThatSupervisesMends(t *testing.T) {
	testkit.Need(t, "git")
	testkit.Need(t, "script")
	eachSite(t, func(s *site) {
		// Without a repository a mask cannot be opened. Each child ends when it has lost the new file.
		const wait = `: >ready; until test -e saved && ! grep -qs canary .env; do sleep 0.01; done`
		s.sh(`echo '` + wait + `' >wait; hermex wrap -p sealed -o wrapped sh`)
		for _, argv := range [][]string{
			{"child", "sealed", "Run", "sh", "wait"}, {"./wrapped", "wait"}, {"hermex", "run", "--hide", ".env", "--timeout", "1h", "sh", "wait"},
			{"script", "-qec", "hermex run -p sealed sh wait", "/dev/null"},
		} {
			s.sh(`rm -f ready saved; echo canary >.env`)
			cmd := s.command(argv[0], argv[1:]...)
			done := make(chan outcome, 1)
			go func() { done <- outcomeOf(cmd) }()
			testkit.Eventually(s.T, "the child", func() bool { return s.sh(`ls`) == "ready\nwait\nwrapped\n" })
			s.sh(`sed -i s/x/y/ .env; : >saved`)
			testkit.Eventually(s.T, argv[0]+" to end", func() bool { return len(done) > 0 })
			if o := <-done; o != (outcome{}) {
				s.Errorf("%q: %+v", argv, o)
			}
		}
	})
}

// BenchmarkMend gives the time from a save to the new mask, as the child sees it, beside that of a launch.
func BenchmarkMend(b *testing.B) {
	_, _, attr := benchSite(b)
	launch := func(args ...string) *exec.Cmd {
		cmd := command("hermex", append([]string{"run", "-p", "sealed"}, args...)...)
		cmd.Dir, cmd.Env = attr.Dir, attr.Env
		return cmd
	}
	cmd := launch("sh", "-c", `sleep 0.1; echo; while read -r _; do until read -r line <.env; test "$line" != KEY=canary; do :; done; echo; done`)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	lines.Scan()
	var open, longest, launching time.Duration
	for b.Loop() {
		if err := errors.Join(os.WriteFile(attr.Dir+"/saved", []byte("KEY=canary\n"), 0o600), os.Rename(attr.Dir+"/saved", attr.Dir+"/.env")); err != nil {
			b.Fatal(err)
		}
		saved := time.Now()
		fmt.Fprintln(in)
		lines.Scan()
		masked := time.Now()
		if err := launch("true").Run(); err != nil {
			b.Fatal(err)
		}
		open, longest, launching = open+masked.Sub(saved), max(longest, masked.Sub(saved)), launching+time.Since(masked)
	}
	in.Close()
	_ = cmd.Wait()
	b.ReportMetric(float64(open)/float64(launching), "x-launch")
	b.ReportMetric(open.Seconds()*1000/float64(b.N), "mean-ms")
	b.ReportMetric(longest.Seconds()*1000, "longest-ms")
}
