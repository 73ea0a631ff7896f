package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
)

func buildEmpty(t *testing.T) string {
	t.Helper()
	dir, err := Build(false, "./testdata/empty")
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if err != nil {
		t.Fatal(err)
	}
	return dir + "/empty"
}

func TestBuildHidesInheritedDescriptors(t *testing.T) {
	fd, err := syscall.Open(os.DevNull, syscall.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	leaks := func() bool { return exec.Command(Need(t, "test"), "-e", fmt.Sprint("/proc/self/fd/", fd)).Run() == nil }
	if !leaks() {
		t.Fatal("the descriptor was not inheritable to begin with")
	}
	if buildEmpty(t); leaks() {
		t.Error("a child still inherits the descriptor")
	}
}

// A toolchain that ignored the linked options would let every race pass unseen.
func TestTheDetectorHasItsOptions(t *testing.T) {
	if !Racing() && !Thorough() {
		t.Skip("building the race detector's runtime is slow, so this runs only with -race, or if CI is set")
	}
	Need(t, "gcc")
	program := t.TempDir() + "/empty"
	if Racing() {
		program = buildEmpty(t) // Build has to choose the detector by itself
	} else if err := buildWithDetector("-w", []string{"-o", program, "./testdata/empty"}); err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(raceReports) // the detector makes the folder
	cmd := exec.Command(program)
	cmd.Env = []string{"GORACE=help=1"}
	out, err := cmd.CombinedOutput()
	for option, value := range map[string]string{"atexit_sleep_ms": "0", "log_path": raceReports + "/report"} {
		if !regexp.MustCompile(`\t` + option + `\n.*Current Value: ` + regexp.QuoteMeta(value) + `\)`).Match(out) {
			t.Errorf("%s is not %s (%v)", option, value, err)
		}
	}
}
