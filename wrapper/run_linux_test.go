package wrapper_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
)

// escapees prints three pids: a plain child, one in a new session, and one that also
// double-forked and let go of the pipes.
const escapees = `sleep 999 & echo $!; setsid sleep 999 & echo $!; (setsid sleep 999 >/dev/null 2>&1 & echo $!); `

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// runUntil cancels a script once it has printed that many lines, so no test depends on the clock.
func runUntil(t *testing.T, w *wrapper.Wrapper, script string, lines int) (*wrapper.Result, []byte) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var out []byte
	result, err := w.Run(ctx, wrapper.Request{Sh: script, Stdout: writerFunc(func(p []byte) (int, error) {
		if out = append(out, p...); bytes.Count(out, []byte("\n")) >= lines {
			cancel()
		}
		return len(p), nil
	})})
	if !errors.Is(err, context.Canceled) || result.TimedOut {
		t.Fatalf("%+v, %v", result, err)
	}
	return result, out
}

func TestResult(t *testing.T) {
	w := open(t, nil)
	result := run(t, w, wrapper.Request{Sh: "cat; echo err >&2; pwd; exit 3", Stdin: strings.NewReader("in "), Dir: "/"})
	if result.ExitCode != 3 || string(result.Stdout) != "in /\n" || string(result.Stderr) != "err\n" || result.Err() == nil || result.Shielded {
		t.Errorf("%+v", result)
	}
	if result := run(t, w, wrapper.Request{Sh: "kill -TERM 0"}); result.SignalName() != "SIGTERM" || result.ExitCode != -1 || result.Err() == nil {
		t.Errorf("%+v", result)
	}
	var both bytes.Buffer
	if result := run(t, w, wrapper.Request{Sh: "echo 1; echo 2 >&2; echo 3", Stdout: &both, Stderr: &both}); both.String() != "1\n2\n3\n" || result.Err() != nil {
		t.Errorf("%q, %+v", both.String(), result)
	}
}

func TestBadRequestsStartNothing(t *testing.T) {
	dir := t.TempDir()
	touch := []string{"touch", filepath.Join(dir, "started")}
	for want, req := range map[string]wrapper.Request{
		"no command":        {},
		"more than one":     {Argv: touch, Sh: "true"},
		"argument 1 holds":  {Argv: []string{"echo", "canary\x00"}},
		`set "A"`:           {Argv: touch, Env: map[string]string{"A": "canary"}},
		"cannot work in":    {Argv: touch, Dir: "/nowhere"},
		"is negative":       {Argv: touch, Timeout: -1},
		"claim standard in": {Argv: touch, Stdin: strings.NewReader(""), Secret: wrapper.NewSecret(nil)},
	} {
		result, err := open(t, nil).Run(t.Context(), req)
		if wantError(t, err, 125, want); result != nil {
			t.Errorf("%s: %+v", want, result)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := open(t, nil).Run(ctx, wrapper.Request{Argv: touch}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(touch[1]); err == nil {
		t.Error("the command ran")
	}
	_, err := open(t, nil).Run(t.Context(), wrapper.Request{Argv: []string{write(t, filepath.Join(dir, "s"), "#!/no/such/python\n")}})
	wantError(t, err, 126, `its interpreter "/no/such/python" is missing`)
}

func TestTheWholeTreeEnds(t *testing.T) {
	t.Parallel()
	need(t, "setsid")
	t.Run("when the child exits", func(t *testing.T) {
		result := run(t, open(t, keys{"kill_after": "100ms"}), wrapper.Request{Sh: escapees})
		if wantGone(t, result.Stdout, 3); result.Err() != nil {
			t.Error(result.Err())
		}
	})
	t.Run("on a time-out, which the profile caps", func(t *testing.T) {
		result := run(t, open(t, keys{"timeout": "2s"}), wrapper.Request{Sh: escapees + "wait", Timeout: time.Hour})
		if wantGone(t, result.Stdout, 3); !result.TimedOut || result.Signal != syscall.SIGTERM {
			t.Errorf("%+v", result)
		}
	})
	t.Run("by KILL where TERM is ignored", func(t *testing.T) {
		result, out := runUntil(t, open(t, keys{"kill_after": "50ms"}), `trap "" TERM; `+escapees+"wait", 3)
		if wantGone(t, out, 3); result.Signal != syscall.SIGKILL {
			t.Errorf("%+v", result)
		}
	})
	t.Run("after its clean-up, even when it is stopped", func(t *testing.T) {
		script := `trap 'sleep 0.1 && echo clean; exit 7' TERM; (until grep -q stopped /proc/$$/status; do :; done; echo go) & kill -STOP $$`
		if result, out := runUntil(t, open(t, keys{"kill_after": "1m"}), script, 1); string(out) != "go\nclean\n" || result.ExitCode != 7 {
			t.Errorf("%q, %+v", out, result)
		}
	})
}

func TestTheHostsOtherChildrenAreLeftAlone(t *testing.T) {
	sleeping, finished := exec.Command("sleep", "999"), exec.Command("sh", "-c", "exit 5")
	if err := errors.Join(sleeping.Start(), finished.Start()); err != nil {
		t.Fatal(err)
	}
	runUntil(t, open(t, nil), escapees+"wait", 3)
	_ = sleeping.Process.Signal(syscall.SIGUSR1)
	if a, b := sleeping.Wait(), finished.Wait(); fmt.Sprint(a, ", ", b) != "signal: user defined signal 1, exit status 5" {
		t.Errorf("%v, %v", a, b)
	}
}

func TestNothingOutsideTheTreeHangsTheCaller(t *testing.T) {
	never, _ := io.Pipe()
	defer never.Close()
	var held *os.File
	var out []byte
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := open(t, nil).Run(ctx, wrapper.Request{Sh: "echo $$; exec sleep 999", Stdin: never, Stdout: writerFunc(func(p []byte) (int, error) {
		out = append(out, p...)
		held, _ = os.OpenFile("/proc/"+strings.TrimSpace(string(p))+"/fd/1", os.O_WRONLY, 0)
		cancel()
		return len(p), nil
	})})
	if wantGone(t, out, 1); held == nil || !errors.Is(err, context.Canceled) {
		t.Fatalf("held %v, error %v", held, err)
	}
	held.Close()
}

func TestASlowWriterLosesNothingAndBrokenStreamsAreReported(t *testing.T) {
	total := 0
	run(t, open(t, nil), wrapper.Request{Sh: "head -c 150000 /dev/zero", Stdout: writerFunc(func(p []byte) (int, error) {
		time.Sleep(50 * time.Millisecond)
		total += len(p)
		return len(p), nil
	})})
	if total != 150000 {
		t.Errorf("%d bytes arrived", total)
	}
	_, err := open(t, nil).Run(t.Context(), wrapper.Request{Argv: []string{"yes"}, Stdout: writerFunc(func([]byte) (int, error) { return 0, io.ErrShortWrite })})
	wantError(t, err, 125, "cannot write the child's output")
	_, err = open(t, nil).Run(t.Context(), wrapper.Request{Argv: []string{"cat"}, Stdin: iotest.ErrReader(io.ErrNoProgress)})
	wantError(t, err, 125, "cannot read the child's input")
}

func TestOutputIsBounded(t *testing.T) {
	result := run(t, open(t, nil), wrapper.Request{Sh: "printf head; head -c 5000000 /dev/zero; printf tail; printf 12345678 >&2", OutputLimit: 8})
	if string(result.Stdout) != "headtail" || result.StdoutCut != 5000000 || string(result.Stderr) != "12345678" || result.StderrCut != 0 {
		t.Errorf("%+v", result)
	}
}

func TestAKilledKeeperIsReported(t *testing.T) {
	_, err := open(t, nil).Run(t.Context(), wrapper.Request{Sh: "kill -KILL $PPID; exec sleep 999"})
	wantError(t, err, 125, "was killed")
}

type runnerFunc func(context.Context, *wrapper.Launch) (*wrapper.Exit, error)

func (f runnerFunc) Run(ctx context.Context, l *wrapper.Launch) (*wrapper.Exit, error) {
	return f(ctx, l)
}

func TestARunnersSecondStartMayFail(t *testing.T) {
	twice := runnerFunc(func(ctx context.Context, l *wrapper.Launch) (*wrapper.Exit, error) {
		exit, err := wrapper.Local{}.Run(ctx, l)
		l.Path = "/absent"
		_, _ = wrapper.Local{}.Run(ctx, l)
		return exit, err
	})
	if result := run(t, open(t, nil), wrapper.Request{Sh: "exit 3", Runner: twice}); result.ExitCode != 3 {
		t.Errorf("%+v", result)
	}
}

func TestAnotherRunner(t *testing.T) {
	nice := runnerFunc(func(ctx context.Context, l *wrapper.Launch) (*wrapper.Exit, error) {
		l.Path, l.Args = need(t, "env"), append([]string{"env", "VIA=runner", l.Path}, l.Args[1:]...)
		return wrapper.Local{}.Run(ctx, l)
	})
	req := wrapper.Request{Argv: []string{"env", "-0"}, Runner: nice}
	wantEnv(t, run(t, open(t, nil), req).Stdout, "LC_ALL=C", "PATH="+hostPath, "VIA=runner")
	_, err := open(t, keys{"shield": "required"}).Run(t.Context(), req)
	wantError(t, err, 125, "another Runner")

	req.Timeout, req.Runner = time.Millisecond, runnerFunc(func(ctx context.Context, l *wrapper.Launch) (*wrapper.Exit, error) {
		fmt.Fprint(l.Stdout, "remote")
		<-ctx.Done()
		return &wrapper.Exit{ExitCode: 9}, ctx.Err()
	})
	if result := run(t, open(t, nil), req); !result.TimedOut || string(result.Stdout) != "remote" {
		t.Errorf("%+v", result)
	}
}
