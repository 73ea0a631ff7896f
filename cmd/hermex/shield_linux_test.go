package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func needLandlock(t *testing.T) {
	if !testkit.HasLandlock() {
		testkit.Lacks(t, "Landlock")
	}
}

func TestShieldClosesEveryWayToTheParent(t *testing.T) {
	needLandlock(t)
	eachUser(t, func(t *testing.T, dir string, as func(*exec.Cmd) *exec.Cmd) {
		write(t, dir+"/key", "canary", 0o644)
		for mode, run := range modes {
			// The shell is the parent: it has the canary in its environment and on descriptor 9. A grandchild looks.
			peek := func(flags ...string) string {
				const parent = `exec 9<key; hermex "$@" sh -c "child peek $$; :"; :`
				return mustRun(t, as(command("sh", slices.Concat([]string{"-c", parent, "sh"}, run, flags)...)))
			}
			want := "environ task/*/environ fd/9 mem ptrace\n"
			if yama, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); len(yama) > 0 && yama[0] != '0' {
				want = "environ task/*/environ fd/9" // Yama closes the other two
			}
			for _, flags := range [][]string{nil, {"-p", "agent", "--shield", "off"}} {
				if got := peek(flags...); !strings.HasPrefix(got, want) {
					t.Errorf("%s, %q: only these are open: %s", mode, flags, got)
				}
			}
			for _, flags := range [][]string{{"-p", "code"}, {"-p", "agent"}, {"--shield", "required"}} {
				if got := peek(flags...); got != "\n" {
					t.Errorf("%s, %q: open: %s", mode, flags, got)
				}
			}
		}
		if got := mustRun(t, as(command("hermex", "run", "-p", "code", "--timeout", "1m", "--sh", "child peek $PPID"))); got != "\n" {
			t.Errorf("the keeper is open: %s", got)
		}
		inside := `sleep 999 & cat /proc/$$/environ >/dev/null && kill $!`
		mustRun(t, as(command("hermex", "run", "-p", "code", "--sh", inside)))
	})
}

func TestShieldWithoutLandlock(t *testing.T) {
	without := func(args ...string) outcome {
		return outcomeOf(command("child", append([]string{"without", "landlock", "hermex"}, args...)...))
	}
	for mode, run := range modes {
		if o := without(append(run, "--shield", "required", "echo", "ran")...); o.status != 125 || o.stdout != "" || !strings.Contains(o.stderr, "no Landlock") {
			t.Errorf("%s, required: %+v", mode, o)
		}
		if o := without(append(run, "-v", "-p", "code", "echo", "ran")...); o.stdout != "ran\n" || !strings.Contains(o.stderr, `shield="unavailable: `) {
			t.Errorf("%s, auto: %+v", mode, o)
		}
	}
	if o := without("explain", "-p", "code"); !strings.Contains(o.stdout, "unavailable: the kernel has no Landlock") {
		t.Errorf("explain: %+v", o)
	}
}

func TestOrdinaryWorkBehindTheShield(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	// A version manager's python3 under a home folder is out of an ordinary user's reach.
	python := "/usr/bin/python3"
	if command(python, "-c", "import ensurepip").Run() != nil {
		python = "python3-venv"
	}
	for _, work := range []struct{ tool, script, want string }{
		{"git", `git init -q r && cd r && git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m done && git log --format=%s`, "done\n"},
		{"go", `echo 'package main; func main() { print() }' >m.go && go build m.go && ./m && echo built`, "built\n"},
		{python, `mkdir a b && : >a/f && $0 -c 'import os; os.rename("a/f", "b/g")' && ls b`, "g\n"},
		{python, `$0 -m venv v && v/bin/pip -q install --no-index tiny-1.0-py3-none-any.whl && v/bin/python -c 'import tiny'`, "imported\n"},
	} {
		t.Run(filepath.Base(work.tool), func(t *testing.T) {
			t.Parallel()
			if slow := work.tool == "go" || strings.Contains(work.script, "venv"); slow && !testkit.Thorough() {
				t.Skip("the same work under sealed has the shield too, so this runs only if CI is set, and without the race detector")
			}
			tool := testkit.Need(t, work.tool)
			eachUser(t, func(t *testing.T, dir string, as func(*exec.Cmd) *exec.Cmd) {
				write(t, dir+"/tiny-1.0-py3-none-any.whl", testkit.Wheel(), 0o644)
				cmd := command("hermex", "run", "-p", "code", "--shield", "required", "--home", "scratch", "sh", "-c", work.script, tool)
				if got := mustRun(t, as(cmd)); got != work.want {
					t.Errorf("got %q", got)
				}
			})
		})
	}
}
