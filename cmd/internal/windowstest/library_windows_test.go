package windowstest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

func startProcess(ctx context.Context, t *testing.T, keys map[string]any, req wrapper.Request) *wrapper.Process {
	t.Helper()
	p, err := open(t, keys).Start(ctx, req)
	must(t, err)
	t.Cleanup(p.Stop)
	return p
}

func finish(t *testing.T, p *wrapper.Process) (r *wrapper.Result, err error) {
	t.Helper()
	within(t, "the end of Wait", func() { r, err = p.Wait() })
	return r, err
}

func TestCommand(t *testing.T) {
	t.Setenv("PATH", tools)
	t.Setenv("Api_Key", "canary")
	env := run(t, wrapper.Command(t.Context(), "probe", "report")).report(t).Env
	for i, entry := range env { // The spelling of the names is this machine's.
		if name, value, _ := strings.Cut(entry, "="); strings.EqualFold(name, "PATH") {
			env[i] = "Path=" + value
		}
	}
	expectEnvironment(t, env, "Path="+tools, "SystemRoot=*", "LC_ALL=C")
}

func TestRun(t *testing.T) {
	w := open(t, nil)
	r, err := w.Run(t.Context(), wrapper.Request{Argv: []string{"probe", "report"}})
	must(t, err)
	expectEnvironment(t, outcome{stdout: string(r.Stdout)}.report(t).Env, always("LC_ALL=C")...)

	input := strings.Repeat("line\r\n", 50_000)
	r, err = w.Run(t.Context(), wrapper.Request{Argv: []string{"probe", "cat"}, Stdin: strings.NewReader(input)})
	if must(t, err); string(r.Stdout) != input || r.Err() != nil || r.Ended != nil {
		t.Errorf("%d of %d bytes, %v, ended %q", len(r.Stdout), len(input), r.Err(), r.Ended)
	}
	r, err = w.Run(t.Context(), wrapper.Request{Argv: []string{"probe", "exit", "x"}})
	if must(t, err); r.ExitCode != 99 || !bytes.HasPrefix(r.Stderr, []byte("probe: ")) {
		t.Errorf("status %d and %q", r.ExitCode, r.Stderr)
	}
	r, err = w.Run(t.Context(), wrapper.Request{Argv: []string{"probe", "empty-write"}})
	if must(t, err); string(r.Stdout) != "after" {
		t.Errorf("after an empty write: %q", r.Stdout)
	}
	r, err = w.Run(t.Context(), wrapper.Request{Argv: []string{"probe", "hold", t.TempDir() + `\child`}, Timeout: 200 * time.Millisecond})
	if must(t, err); !r.TimedOut || r.SignalName() != "SIGKILL" {
		t.Errorf("after a time-out: %+v", r)
	}
	if _, err = w.Run(t.Context(), wrapper.Request{Argv: []string{"probe", "cat"}, TTY: true}); err == nil || !strings.Contains(err.Error(), "a terminal") {
		t.Errorf("with TTY: %v", err)
	}
}

func TestStopEndsOneTree(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()+`\bystander`
	startProcess(t.Context(), t, nil, wrapper.Request{Argv: []string{"probe", "hold", other}})
	p := startProcess(t.Context(), t, nil, wrapper.Request{Argv: []string{"probe", "tree", dir}})
	bystander, child, orphan := await(t, other), await(t, dir+`\child`), await(t, dir+`\orphan`)
	if err := p.Signal(syscall.SIGTERM); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("TERM: %v", err)
	}
	p.Stop()
	r, err := finish(t, p)
	if must(t, err); r.Exit != (wrapper.Exit{ExitCode: -1, Signal: syscall.SIGKILL}) || r.TimedOut {
		t.Errorf("after Stop: %+v", r)
	}
	if err := p.Signal(os.Kill); !errors.Is(err, os.ErrProcessDone) {
		t.Errorf("KILL after the end: %v", err)
	}
	child.expectGone(t)
	orphan.expectGone(t)
	bystander.expectToFinish(t)
}

func TestAContextEndsTheTree(t *testing.T) {
	dir := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := startProcess(ctx, t, nil, wrapper.Request{Argv: []string{"probe", "tree", dir}})
	orphan := await(t, dir+`\orphan`)
	cancel()
	if _, err := finish(t, p); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait: %v", err)
	}
	orphan.expectGone(t)
}

func TestTheResultNamesWhatWasEnded(t *testing.T) {
	dir := t.TempDir()
	p := startProcess(t.Context(), t, map[string]any{"kill_after": "100ms"}, wrapper.Request{Argv: []string{"probe", "tree", dir}})
	orphan := await(t, dir+`\orphan`)
	await(t, dir+`\child`).letGo(t)
	r, err := finish(t, p)
	if must(t, err); r.ExitCode != 3 || !slices.Equal(r.Ended, []string{"probe.exe"}) {
		t.Errorf("%+v", r)
	}
	orphan.expectGone(t)
}

var keep = map[string]any{"leftovers": "keep"}

func TestCaptureDoesNotWaitForAKeptLeftover(t *testing.T) {
	dir := t.TempDir()
	p := startProcess(t.Context(), t, keep, wrapper.Request{Argv: []string{"probe", "tree", dir}})
	orphan := await(t, dir+`\orphan`)
	await(t, dir+`\child`).letGo(t)
	r, err := finish(t, p)
	if must(t, err); r.ExitCode != 3 || r.Ended != nil {
		t.Errorf("%+v", r)
	}
	orphan.expectToFinish(t)
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestASlowWriterLosesNothing(t *testing.T) {
	dir := t.TempDir()
	output, slow := io.Pipe()
	defer output.Close()
	p := startProcess(t.Context(), t, keep, wrapper.Request{Argv: []string{"probe", "two-parts", dir}, Stdout: slow})
	orphan, child := await(t, dir+`\orphan`), await(t, dir+`\child`)
	_, err := output.Read(make([]byte, 1)) // The write of the first part has begun, and now waits.
	must(t, err)
	child.expectToFinish(t)
	testkit.Eventually(t, "the launch waits for nothing but its writer", func() bool {
		stacks := make([]byte, 1<<20)
		return bytes.Contains(stacks[:runtime.Stack(stacks, true)], []byte("supervise.(*drain).interrupt"))
	})
	time.Sleep(500 * time.Millisecond) // The writer is slow, and the launch must not give up on it.
	go func() { _, err := p.Wait(); slow.CloseWithError(err) }()
	var rest []byte
	within(t, "the end of the output", func() { rest, err = io.ReadAll(output) })
	if must(t, err); string(rest) != "irst"+strings.Repeat("x", 1000) {
		t.Errorf("the writer got %d of 1004 bytes", len(rest))
	}
	orphan.expectToFinish(t)
}

func TestCaptureEndsBesideALeftoverThatNeverPauses(t *testing.T) {
	dir := t.TempDir()
	slow := writerFunc(func([]byte) { time.Sleep(20 * time.Millisecond) })
	p := startProcess(t.Context(), t, keep, wrapper.Request{Argv: []string{"probe", "leave-chatter", dir}, Stdout: slow})
	orphan := await(t, dir+`\orphan`)
	await(t, dir+`\child`).letGo(t)
	r, err := finish(t, p)
	must(t, errors.Join(err, r.Err()))
	orphan.expectToFinish(t)
}
