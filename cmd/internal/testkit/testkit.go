// Package testkit holds what the tests of the commands share.
package testkit

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
)

// Path is the PATH for made-up environments: this machine's, so that tools are found wherever it keeps them.
var Path = os.Getenv("PATH") + ":/usr/sbin:/sbin"

// InCI reports whether the variable CI is set.
func InCI() bool { return os.Getenv("CI") != "" }

// Lacks skips a test on a user's machine, and fails it under CI.
func Lacks(t interface {
	Fatal(args ...any)
	Skip(args ...any)
}, what string,
) {
	if InCI() {
		t.Fatal("CI lacks " + what)
	}
	t.Skip("this machine lacks " + what)
}

// Slow leaves a test to CI, since a tool of its takes seconds of the processor to start.
func Slow(t interface{ Skip(args ...any) }) {
	if !InCI() {
		t.Skip("its tools are slow to start, so it runs only if CI is set")
	}
}

// Thorough reports whether a long test is to run at its full size, which it does once in CI.
func Thorough() bool { return InCI() && !Racing() }

// Find returns a tool's file, or "".
func Find(tool string) string {
	w, _ := wrapper.Open(wrapper.Options{Environ: []string{"PATH=" + Path}}) // strict always opens
	e, _ := w.Explain(wrapper.Request{Argv: []string{tool}})
	return e.Program
}

// Need returns a tool's file, or ends the test as [Lacks] does.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path := Find(tool)
	if path == "" {
		Lacks(t, tool)
	}
	return path
}

// HasLandlock reports whether the shield can be raised here.
func HasLandlock() bool {
	w, _ := wrapper.Load("", "code") // a built-in profile always loads
	e, _ := w.Explain(wrapper.Request{})
	return e.Shield == "on"
}

// Eventually waits for a condition. The limit only keeps a failure from hanging.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

// State returns the state letter of a process that the test started, or "" if it is gone or a zombie.
func State(pid int) string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) == 0 || fields[0] == "Z" {
		return ""
	}
	return fields[0]
}

// ChildNamed returns the pid of a live child of a process that the test has started.
func ChildNamed(t testing.TB, parent int, name string) int {
	t.Helper()
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			comm, _ := os.ReadFile("/proc/" + child + "/comm")
			if pid, _ := strconv.Atoi(child); string(comm) == name+"\n" && State(pid) != "" {
				return pid
			}
		}
	}
	t.Fatalf("no %s runs", name)
	return 0
}

// Status is the exit status that a shell would report for the error of a Cmd.
func Status(err error) int {
	var exit *exec.ExitError
	switch {
	case err == nil:
		return 0
	case !errors.As(err, &exit):
		return -1
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}
