package shield

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

const peek = `exec 2>/dev/null; cat /proc/$1/environ >/dev/null && echo readable; kill -0 $1 && echo signalled
	mkdir a b && touch a/f && ln a/f b/f && echo linked
	unshare -Urm mount --bind a b && echo mounted; :`

// TestMain as a child raises the shield of a given ABI, which this kernel might not choose.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "raise" {
		runtime.LockOSThread()
		abi, _ := strconv.Atoi(os.Args[3])
		ruleset, errno := NewRuleset(abi, false, true, abi == portsABI)
		if errno := cmp.Or(errno, Raise(ruleset), DropCapabilities(false)); errno != 0 {
			panic(errno)
		}
		panic(syscall.Exec("/bin/sh", []string{"sh", "-c", peek, "sh", os.Args[2]}, os.Environ()))
	}
	os.Exit(m.Run())
}

func TestEachKindOfDomain(t *testing.T) {
	abi, why := Probe()
	if abi == 0 {
		testkit.Lacks(t, "the shield: "+why.Error())
	}
	env := []string{"PATH=" + os.Getenv("PATH")}
	outsider := exec.Command("sleep", "999")
	outsider.Env = env
	if err := outsider.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = outsider.Process.Kill(), outsider.Wait() }()
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		testkit.Lacks(t, "user namespaces")
	}
	self, _ := os.Executable()
	pid := fmt.Sprint(outsider.Process.Pid)
	cases := map[string]*exec.Cmd{
		"readable\nsignalled\nlinked\nmounted\n": exec.Command("/bin/sh", "-c", peek, "sh", pid),
		"signalled\nlinked\n":                    exec.Command(self, "raise", pid, fmt.Sprint(oldestABI)),
	}
	if abi >= portsABI {
		cases["signalled\nlinked\nmounted\n"] = exec.Command(self, "raise", pid, fmt.Sprint(portsABI))
	}
	if abi >= scopeABI {
		cases["linked\nmounted\n"] = exec.Command(self, "raise", pid, fmt.Sprint(scopeABI))
	}
	for want, cmd := range cases {
		cmd.Env, cmd.Dir = env, t.TempDir()
		if out, err := cmd.CombinedOutput(); string(out) != want {
			t.Errorf("got %q, %v; want %q", out, err, want)
		}
	}
}
