package wrapper_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
)

var (
	hostEnviron = os.Environ() // for the go command alone
	inCI        = os.Getenv("CI") != ""
	hostPath    = os.Getenv("PATH")
)

// TestMain gives this process a made-up environment, so that no failure can print a real one.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && (os.Args[1] == "way" || os.Args[1] == "launch") {
		os.Exit(launchInOneWay(os.Args[1:]))
	}
	os.Clearenv()
	for name, value := range map[string]string{"PATH": hostPath, "LANG": "de_DE.UTF-8", "HOME": "/home/made-up", "API_KEY": "canary"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	descriptors.NewSweep().CloseOnExec(nil) // what the go command inherited
	os.Exit(m.Run())
}

// thorough reports whether a long test is to run at its full size, which it does once in CI.
func thorough() bool {
	info, _ := debug.ReadBuildInfo()
	return inCI && !slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// lacks skips on a user's machine and fails under CI.
func lacks(t testing.TB, what string) {
	t.Helper()
	if inCI {
		t.Fatalf("CI lacks %s", what)
	}
	t.Skipf("this machine lacks %s", what)
}

func need(t testing.TB, tool string) string {
	t.Helper()
	path, err := exec.LookPath(tool)
	if err != nil {
		lacks(t, tool)
	}
	return path
}

type keys = map[string]any

func open(t testing.TB, k keys, profiles ...string) *wrapper.Wrapper {
	t.Helper()
	w, err := wrapper.Open(wrapper.Options{Keys: k, Profiles: profiles})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func run(t testing.TB, w *wrapper.Wrapper, req wrapper.Request) *wrapper.Result {
	t.Helper()
	result, err := w.Run(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	// A fork in another test must not hold the file open for writing when it is executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func build(t *testing.T, pkg string, flags ...string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "program")
	cmd := exec.Command(need(t, "go"), slices.Concat([]string{"build", "-ldflags=-w", "-o", out}, flags, []string{pkg})...)
	cmd.Env = hostEnviron
	if slices.Contains(flags, "-tags=embedded") { // those files import C
		cmd.Env = append(slices.Clip(hostEnviron), "CGO_ENABLED=1")
	}
	if text, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return out
}

// wantEnv compares the output of `env -0` with a whole environment.
func wantEnv(t *testing.T, output []byte, want ...string) {
	t.Helper()
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); !slices.Equal(got, want) {
		t.Errorf("the child saw %q\nwant %q", got, want)
	}
}

func wantError(t *testing.T, err error, status int, text string) {
	t.Helper()
	var e *wrapper.Error
	if !errors.As(err, &e) || e.Status != status || e.Hint == "" || !strings.Contains(e.Error(), text) || strings.Contains(e.Error(), "canary") {
		t.Errorf("got %v, want status %d and %q", err, status, text)
	}
}

// wantGone takes the pids that a child printed.
func wantGone(t *testing.T, output []byte, count int) {
	t.Helper()
	pids := strings.Fields(string(output))
	if len(pids) != count {
		t.Fatalf("want %d pids, got %q", count, output)
	}
	for _, word := range pids {
		pid, err := strconv.Atoi(word)
		if err != nil || !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			t.Errorf("process %s survives", word)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}
