package shield

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
)

const peek = `cat /proc/$1/environ >/dev/null 2>&1 && echo readable; mkdir a b && touch a/f && ln a/f b/f && echo linked`

// TestMain as a child raises the shield of the oldest kernels, which this one would not choose.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "raise" {
		runtime.LockOSThread()
		err := Raise(oldestABI)
		if err == nil {
			err = syscall.Exec("/bin/sh", []string{"sh", "-c", peek, "sh", os.Args[2]}, os.Environ())
		}
		panic(err)
	}
	os.Exit(m.Run())
}

func TestTheOldestABIShieldsAndAllowsLinksAcrossFolders(t *testing.T) {
	if abi, why := Probe(); abi == 0 && os.Getenv("CI") == "" {
		t.Skip(why)
	}
	env := []string{"PATH=" + os.Getenv("PATH")}
	outsider := exec.Command("sleep", "999")
	outsider.Env = env
	if err := outsider.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = outsider.Process.Kill(), outsider.Wait() }()
	self, _ := os.Executable()
	pid := fmt.Sprint(outsider.Process.Pid)
	for want, cmd := range map[string]*exec.Cmd{
		"readable\nlinked\n": exec.Command("/bin/sh", "-c", peek, "sh", pid),
		"linked\n":           exec.Command(self, "raise", pid),
	} {
		cmd.Env, cmd.Dir = env, t.TempDir()
		if out, err := cmd.CombinedOutput(); string(out) != want {
			t.Errorf("got %q, %v; want %q", out, err, want)
		}
	}
}
