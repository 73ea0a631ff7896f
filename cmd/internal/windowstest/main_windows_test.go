// Package windowstest tests the commands and the library on Windows, with real children.
// .ci/wine runs it under Wine.
package windowstest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

var (
	programs   = os.Getenv("HERMEX_TEST_PROGRAMS") // It holds hermex.exe and hermex-mcp.exe, for a machine without Go.
	tools      string                              // It holds probe.exe, and is the PATH of the made-up environments.
	systemRoot string
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && probeVerbs[os.Args[1]] != nil {
		probeVerbs[os.Args[1]](os.Args[2:])
		return
	}
	status := 1
	if err := setUp(); err != nil {
		fmt.Println(err)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(tools)
	os.Exit(status)
}

func setUp() (err error) {
	if systemRoot, err = windows.GetSystemWindowsDirectory(); err != nil {
		return err
	}
	if tools, err = os.MkdirTemp("", "hermex-test-"); err != nil {
		return err
	}
	if programs == "" {
		programs = tools
		if out, err := exec.Command("go", "build", "-o", tools, "../../hermex", "../../hermex-mcp").CombinedOutput(); err != nil {
			return fmt.Errorf("go build: %w\n%s", err, out)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	image, err := os.ReadFile(self)
	return cmp.Or(err, os.WriteFile(tools+`\probe.exe`, image, 0o755))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes a file and its folder, and returns its path.
func write(t *testing.T, path, text string) string {
	t.Helper()
	must(t, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)))
	return path
}

// install puts a copy of the probe at path.
func install(t *testing.T, path string) string {
	t.Helper()
	image, err := os.ReadFile(tools + `\probe.exe`)
	must(t, err)
	return write(t, path, string(image))
}

func environ(more ...string) []string {
	return append([]string{"Path=" + tools, "SystemRoot=" + systemRoot, "TEMP=" + tools, "Api_Key=canary"}, more...)
}

func open(t *testing.T, keys map[string]any) *wrapper.Wrapper {
	t.Helper()
	w, err := wrapper.Open(wrapper.Options{Environ: environ(), Keys: keys})
	must(t, err)
	return w
}

// hermex is the command in a made-up environment.
func hermex(args ...string) *exec.Cmd {
	cmd := exec.Command(programs+`\hermex.exe`, args...)
	cmd.Env = environ()
	return cmd
}

type outcome struct {
	status         int
	stdout, stderr string
}

// start gives the command files to write to, so that the wait is for it alone, and not for what it leaves.
func start(t *testing.T, cmd *exec.Cmd) (wait func() outcome) {
	t.Helper()
	stdout, outErr := os.CreateTemp(tools, "stdout")
	stderr, errErr := os.CreateTemp(tools, "stderr")
	cmd.Stdout, cmd.Stderr = stdout, stderr
	must(t, cmp.Or(outErr, errErr, cmd.Start(), stdout.Close(), stderr.Close()))
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return func() outcome {
		t.Helper()
		within(t, "the command's exit", func() { _ = cmd.Wait() })
		out, outErr := os.ReadFile(stdout.Name())
		complaints, errErr := os.ReadFile(stderr.Name())
		must(t, cmp.Or(outErr, errErr))
		return outcome{cmd.ProcessState.ExitCode(), string(out), string(complaints)}
	}
}

func run(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	return start(t, cmd)()
}

// within keeps a failure from hanging. Its limit is well below the time for which the probe holds on.
func within(t *testing.T, what string, do func()) {
	t.Helper()
	done := make(chan struct{})
	go func() { defer close(done); do() }()
	select {
	case <-done:
	case <-time.After(30 * time.Second):
		t.Fatal("never happened: " + what)
	}
}

// expect checks the status, and that standard error holds the text, or is empty without one.
func (o outcome) expect(t *testing.T, status int, text string) {
	t.Helper()
	if o.status != status || !strings.Contains(o.stderr, text) || text == "" && o.stderr != "" || strings.Contains(o.stderr, "canary") {
		t.Errorf("status %d and %q, want %d and %q", o.status, o.stderr, status, text)
	}
}

func (o outcome) report(t *testing.T) (r report) {
	t.Helper()
	if err := json.Unmarshal([]byte(o.stdout), &r); err != nil || o.status != 0 {
		t.Fatalf("no report (%v): status %d and %q", err, o.status, o.stderr)
	}
	return r
}

// A held is a probe that waits to be let go. Its handle keeps its pid from passing to another process.
type held struct {
	file   string
	handle windows.Handle
}

// await returns once the probe that was given file holds on.
func await(t *testing.T, file string) held {
	t.Helper()
	var pid int
	testkit.Eventually(t, "a pid in "+file, func() bool {
		text, _ := os.ReadFile(file)
		pid, _ = strconv.Atoi(string(text))
		return pid > 0
	})
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, uint32(pid))
	must(t, err)
	t.Cleanup(func() {
		_ = windows.TerminateProcess(handle, 1)
		_, _ = windows.WaitForSingleObject(handle, 10_000)
		_ = windows.Close(handle)
	})
	return held{file, handle}
}

func (h held) letGo(t *testing.T) { write(t, h.file+".go", "") }

func (h held) expectGone(t *testing.T) {
	t.Helper()
	if event, err := windows.WaitForSingleObject(h.handle, 10_000); err != nil || event != windows.WAIT_OBJECT_0 {
		t.Fatalf("the %s still runs", filepath.Base(h.file))
	}
}

// expectToFinish proves that the probe was alive, by the work that it does once it is let go.
func (h held) expectToFinish(t *testing.T) {
	t.Helper()
	h.letGo(t)
	h.expectGone(t)
	if _, err := os.Stat(h.file + ".done"); err != nil {
		t.Errorf("the %s was ended before it had finished", filepath.Base(h.file))
	}
}
