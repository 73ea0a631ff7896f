// Package testkit holds what the tests of the library's packages share. The commands have their
// own, which imports the library.
package testkit

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// inCI is read before a TestMain can clear the environment.
var inCI = os.Getenv("CI") != ""

// Lacks skips a test on a user's machine, and fails it under CI.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if inCI {
		t.Fatal("CI lacks " + what)
	}
	t.Skip("this machine lacks " + what)
}

// Need returns a tool's file, or ends the test as [Lacks] does.
func Need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		Lacks(t, tool)
	}
	return path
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
