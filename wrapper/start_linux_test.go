package wrapper_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper"
)

func start(t testing.TB, w *wrapper.Wrapper, req wrapper.Request) (*wrapper.Process, *bufio.Reader) {
	t.Helper()
	p, err := w.Start(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Stop(); _, _ = p.Wait() })
	return p, bufio.NewReader(p.Stdout())
}

// expect reads until a text has come.
func expect(t *testing.T, r *bufio.Reader, text string) {
	t.Helper()
	for got := ""; !strings.HasSuffix(got, text); {
		b, err := r.ReadByte()
		if err != nil {
			t.Fatalf("want %q, got %q, %v", text, got, err)
		}
		got += string(b)
	}
}

func wait(t *testing.T, p *wrapper.Process) *wrapper.Result {
	t.Helper()
	result, err := p.Wait()
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func stop(t *testing.T, p *wrapper.Process) {
	t.Helper()
	p.Stop()
	select {
	case <-p.Done():
	case <-time.After(30 * time.Second):
		_ = p.Signal(syscall.SIGKILL)
		t.Error("the child outlives Stop")
	}
}

// cancelStartOnce expects a Start that has come as far as the condition says to end with its context.
func cancelStartOnce(t *testing.T, w *wrapper.Wrapper, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed := make(chan error, 1)
	go func() {
		_, err := w.Start(ctx, wrapper.Request{Argv: []string{"cat"}})
		failed <- err
	}()
	eventually(t, what, holds)
	cancel()
	if err := <-failed; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestStartSignalAndWait(t *testing.T) {
	p, out := start(t, open(t, nil), wrapper.Request{Sh: `trap 'echo got; echo bye >&2; exit 4' USR1; echo $$; while :; do sleep 0.01; done`})
	expect(t, out, fmt.Sprintln(p.Pid()))
	if err := p.Signal(syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(out)
	stderr, _ := io.ReadAll(p.Stderr())
	result := wait(t, p)
	if string(rest) != "got\n" || string(stderr) != "bye\n" || result.ExitCode != 4 || string(result.Stdout) != fmt.Sprintln(p.Pid())+"got\n" {
		t.Errorf("%q, %q, %+v", rest, stderr, result)
	}
	if again := wait(t, p); again != result || !errors.Is(p.Signal(os.Interrupt), os.ErrProcessDone) {
		t.Error("a finished process does not say so")
	}
}

func TestStartReportsWhatNeverRan(t *testing.T) {
	for status, program := range map[int]string{127: "nonesuch", 126: write(t, t.TempDir()+"/s", "#!/no/such/python\n")} {
		p, err := open(t, nil).Start(t.Context(), wrapper.Request{Argv: []string{program}})
		if wantError(t, err, status, ""); p != nil {
			t.Error("there is a Process")
		}
	}
}

func TestStopEndsTheWholeTreeAndIsNoError(t *testing.T) {
	need(t, "setsid")
	p, out := start(t, open(t, nil), wrapper.Request{Sh: escapees + "echo >&2; wait"})
	expect(t, bufio.NewReader(p.Stderr()), "\n")
	p.Stop()
	p.Stop()
	pids, _ := io.ReadAll(out)
	if wantGone(t, pids, 3); wait(t, p).Signal != syscall.SIGTERM || wait(t, p).TimedOut {
		t.Errorf("%+v", wait(t, p))
	}
}

func TestASecretMayBeWipedOnceStartReturns(t *testing.T) {
	data := strings.Repeat("s", 1<<20) // more than a pipe holds
	secret := wrapper.NewSecret([]byte(data))
	p, out := start(t, open(t, nil), wrapper.Request{Sh: `trap 'exec wc -c' USR1; echo up; while :; do sleep 0.01; done`, Secret: secret})
	secret.Wipe()
	expect(t, out, "up\n")
	_ = p.Signal(syscall.SIGUSR1)
	expect(t, out, fmt.Sprintln(len(data)))
}

func TestAReaderThatFallsBehindIsTold(t *testing.T) {
	p, _ := start(t, open(t, nil), wrapper.Request{Sh: "printf head; head -c 100000 /dev/zero; printf tail", OutputLimit: 8})
	wait(t, p)
	before, cut := io.ReadAll(p.Stdout())
	after, end := io.ReadAll(p.Stdout())
	if string(before) != "head" || !errors.Is(cut, wrapper.ErrOutputCut) || string(after) != "tail" || end != nil {
		t.Errorf("%q, %v, %q, %v", before, cut, after, end)
	}
}

func TestATerminalOfItsOwn(t *testing.T) {
	w := open(t, nil)
	const probe = `for fd in 0 1 2; do test -t $fd && printf $fd; done; (: </dev/tty) 2>/dev/null && printf ' controlling'`
	if with, without := run(t, w, wrapper.Request{Sh: probe, TTY: true}), run(t, w, wrapper.Request{Sh: probe}); string(with.Stdout) != "012 controlling" || len(without.Stdout) > 0 {
		t.Errorf("with: %q; without: %q", with.Stdout, without.Stdout)
	}
	t.Run("a prompt, a resize and Ctrl-C", func(t *testing.T) {
		p, out := start(t, w, wrapper.Request{TTY: true, Sh: `stty size -F /dev/tty; stty -echo; printf 'Password: ' >&2; read word </dev/tty; echo "${#word} letters"
			trap 'stty size' WINCH; echo waiting; while :; do sleep 0.01; done`})
		expect(t, out, "24 80\r\nPassword: ")
		fmt.Fprintln(p, "sesame")
		expect(t, out, "6 letters\r\nwaiting\r\n")
		if err := p.Resize(30, 100); err != nil {
			t.Fatal(err)
		}
		expect(t, out, "30 100\r\n")
		fmt.Fprint(p, "\x03")
		if result := wait(t, p); result.Signal != syscall.SIGINT || bytes.Contains(result.Stdout, []byte("sesame")) {
			t.Errorf("%+v", result)
		}
		if _, err := fmt.Fprint(p, "x"); !errors.Is(err, os.ErrProcessDone) {
			t.Errorf("typing after the end: %v", err)
		}
	})
	t.Run("an interactive shell with job control", func(t *testing.T) {
		p, out := start(t, w, wrapper.Request{TTY: true, Argv: []string{"env", "HISTFILE=", need(t, "bash"), "--norc", "--noediting", "-i"}})
		fmt.Fprintln(p, "sh -c 'echo up$((1+1)); exec sleep 999'")
		expect(t, out, "up2")
		fmt.Fprint(p, "\x1a")
		expect(t, out, "Stopped")
		fmt.Fprintln(p, "kill -9 %1; wait; exit 5")
		fmt.Fprintln(p, "exit 5") // in case bash still counts the job as stopped
		if result := wait(t, p); result.ExitCode != 5 {
			t.Errorf("%+v", result)
		}
	})
	t.Run("Stdin is typed to its end, and a secret is not typed", func(t *testing.T) {
		if result := run(t, w, wrapper.Request{TTY: true, Argv: []string{"wc", "-c"}, Stdin: strings.NewReader("a\nb")}); !bytes.HasSuffix(result.Stdout, []byte("3\r\n")) {
			t.Errorf("%q", result.Stdout)
		}
		var stderr bytes.Buffer
		result := run(t, w, wrapper.Request{TTY: true, Sh: "wc -c; echo apart >&2", Secret: wrapper.NewSecret([]byte("canary")), Stderr: &stderr})
		if string(result.Stdout) != "6\r\n" || stderr.String() != "apart\n" {
			t.Errorf("%q, %q", result.Stdout, &stderr)
		}
	})
	t.Run("Ctrl-Z is ignored, a backspace takes a whole character, and Stop hangs up a shell", func(t *testing.T) {
		p, out := start(t, open(t, keys{"kill_after": "1h"}), wrapper.Request{TTY: true, Sh: `stty -echo; echo up; read word; echo "got $word."; HISTFILE= exec bash --norc -i`})
		expect(t, out, "up\r\n")
		fmt.Fprint(p, "\x1a")
		fmt.Fprint(p, "é\x7fa\n")
		expect(t, out, "got a.")
		fmt.Fprintln(p, "echo $((1+1))up")
		expect(t, out, "2up")
		stop(t, p)
	})
	t.Run("Stop hangs up a second time", func(t *testing.T) {
		const script = `trap '' TERM; trap 'trap - HUP' HUP; echo up; while :; do read -r line; done`
		argv := []string{"env", "--default-signal=HUP", "sh", "-c", script} // under nohup, sh could not trap it
		p, out := start(t, open(t, keys{"kill_after": "1h"}), wrapper.Request{TTY: true, Argv: argv})
		expect(t, out, "up\r\n")
		stop(t, p)
	})
	t.Run("no output is lost at the end", func(t *testing.T) {
		for range 20 {
			if result := run(t, w, wrapper.Request{TTY: true, Sh: "head -c 100000 /dev/zero; printf end"}); len(result.Stdout) != 100003 {
				t.Fatalf("%d bytes arrived", len(result.Stdout))
			}
		}
	})
	t.Run("it is refused where it cannot be had", func(t *testing.T) {
		_, err := w.Run(t.Context(), wrapper.Request{Sh: "true", TTY: true, Runner: runnerFunc(byOSExec)})
		wantError(t, err, 125, "a terminal, which another Runner")
		p, _ := start(t, w, wrapper.Request{Sh: "true"})
		_, err = p.Write([]byte("x"))
		wantError(t, err, 125, "has no terminal")
	})
}

func TestTheCallerOfStartMayCloseItsFiles(t *testing.T) {
	for name, req := range map[string]wrapper.Request{"redacted": {}, "on a terminal": {TTY: true}, "another Runner": {Runner: runnerFunc(byOSExec)}} {
		read, write, _ := os.Pipe()
		req.Sh, req.Dir, req.Stdout = "until test -e closed; do sleep 0.01; done; printf late", t.TempDir(), write
		p, _ := start(t, open(t, keys{"redact": name == "redacted", "set": keys{"A_TOKEN": "something to redact"}}), req)
		if err := errors.Join(write.Close(), os.WriteFile(req.Dir+"/closed", nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		if out, err := io.ReadAll(read); string(out) != "late" || wait(t, p).Err() != nil {
			t.Errorf("%s: %q, %v", name, out, err)
		}
		read.Close()
	}
}

func TestStartWithAnotherRunner(t *testing.T) {
	p, out := start(t, open(t, nil), wrapper.Request{Sh: "echo up; exec sleep 999", Runner: runnerFunc(byOSExec)})
	if expect(t, out, "up\n"); !errors.Is(p.Signal(os.Interrupt), errors.ErrUnsupported) || p.Pid() != 0 {
		t.Error("it claims to reach another Runner's child")
	}
	p, out = start(t, open(t, nil), wrapper.Request{Sh: "echo up; exec sleep 999", Runner: runnerFunc(wrapper.Local{}.Run)})
	expect(t, out, "up\n")
	eventually(t, "Local has the child", func() bool { return p.Pid() != 0 })
	if err := p.Signal(os.Interrupt); err != nil || wait(t, p).Signal != syscall.SIGINT {
		t.Errorf("%v, %+v", err, wait(t, p))
	}
}

// The leftovers take long enough for a supervisor to look at them several times, and so to end one wrongly.
func TestLeftoversFinishOrAreNamed(t *testing.T) {
	t.Parallel()
	need(t, "setsid")
	w := open(t, keys{"kill_after": time.Minute})
	if result := run(t, w, wrapper.Request{Sh: "(sleep 0.2; echo late) &"}); string(result.Stdout) != "late\n" || result.Ended != nil {
		t.Errorf("a leftover that finishes: %+v", result)
	}
	// A daemon is not waited for, but what has not detached is, even if the child has a session of its own.
	const ownSession = `use POSIX; setpgrp(0, getpgrp(getppid())); setsid() > 0 or die; exec @ARGV`
	result := run(t, w, wrapper.Request{Argv: []string{need(t, "perl"), "-e", ownSession, "sh", "-c", "(sleep 0.2; echo late) &"}})
	if string(result.Stdout) != "late\n" || result.Ended != nil {
		t.Errorf("in the child's own session: %+v", result)
	}
	result = run(t, w, wrapper.Request{Sh: "setsid sleep 999 & (sleep 0.5; echo late) & exit 3", Timeout: 30 * time.Second})
	if string(result.Stdout) != "late\n" || !slices.Equal(result.Ended, []string{"sleep"}) || result.ExitCode != 3 || result.TimedOut {
		t.Errorf("a daemon: %+v", result)
	}
	result = run(t, open(t, keys{"leftovers": "wait", "timeout": 1}), wrapper.Request{Sh: "setsid sleep 999 & echo $!"})
	if wantGone(t, result.Stdout, 1); !result.TimedOut {
		t.Errorf("wait: %+v", result)
	}
	_, err := open(t, keys{"leftovers": "keep", "home": "scratch"}).Run(t.Context(), wrapper.Request{Sh: "true"})
	wantError(t, err, 125, "would lose its scratch home")
}

// isOpenHere reports whether this process has a descriptor for a file.
func isOpenHere(file string) bool {
	want, _ := os.Stat(file)
	entries, _ := os.ReadDir("/proc/self/fd")
	return slices.ContainsFunc(entries, func(fd fs.DirEntry) bool {
		got, err := os.Stat("/proc/self/fd/" + fd.Name())
		return err == nil && os.SameFile(got, want)
	})
}

func TestATimeOutCoversTheWaitForASecret(t *testing.T) {
	fifo := t.TempDir() + "/fifo"
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	w := open(t, keys{"stdin_file": fifo})
	_, err := w.Run(t.Context(), wrapper.Request{Argv: []string{"cat"}, Timeout: 50 * time.Millisecond})
	if wantError(t, err, 124, "waiting for the secret"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	waiting := func() bool { return isOpenHere(fifo) }
	cancelStartOnce(t, w, "the launch waits for a writer", waiting)
	if _, err := os.OpenFile(fifo, os.O_WRONLY|unix.O_NONBLOCK, 0); !errors.Is(err, unix.ENXIO) {
		t.Errorf("a reader is left, which would take the next launch's secret: %v", err)
	}

	var result *wrapper.Result
	var launch sync.WaitGroup
	launch.Go(func() { result, err = w.Run(t.Context(), wrapper.Request{Argv: []string{"cat"}}) })
	eventually(t, "the launch waits for a writer", waiting)
	writeInParts(t, fifo, "open", " sesame")
	if launch.Wait(); err != nil || string(result.Stdout) != "open sesame" {
		t.Errorf("a slow writer: %+v, %v", result, err)
	}
}

// writeInParts lets the reader of a FIFO run dry after each part.
func writeInParts(t *testing.T, fifo string, parts ...string) {
	t.Helper()
	fd, err := unix.Open(fifo, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	for _, part := range parts {
		if _, err := unix.Write(fd, []byte(part)); err != nil {
			t.Fatalf("writing %q: %v", part, err)
		}
		eventually(t, "the part is read", func() bool {
			unread, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
			return err == nil && unread == 0
		})
		time.Sleep(100 * time.Millisecond) // a slow writer, for which the reader has to wait several turns
	}
}

// leavesNothingBehind runs many launches, 32 at a time, and then looks for processes, folders, descriptors and goroutines.
func leavesNothingBehind(t *testing.T, launches int64, launch func(w *wrapper.Wrapper, i int64)) {
	// As a subreaper, this process would inherit any survivor.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0) }()
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	w := open(t, keys{"home": "scratch", "kill_after": "1s"})
	run(t, w, wrapper.Request{Sh: "true"}) // starts the runtime's poller
	descriptors := func() int { entries, _ := os.ReadDir("/proc/self/fd"); return len(entries) }
	fds, goroutines := descriptors(), runtime.NumGoroutine()

	var next atomic.Int64
	var group sync.WaitGroup
	for range 32 {
		group.Go(func() {
			for i := next.Add(1); i <= launches; i = next.Add(1) {
				launch(w, i)
			}
		})
	}
	group.Wait()

	if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(err, syscall.ECHILD) {
		t.Errorf("a process is left: %v", err)
	}
	if left, _ := fs.ReadDir(os.DirFS(temp), "."); len(left) > 0 {
		t.Errorf("%d folders are left", len(left))
	}
	eventually(t, "descriptors and goroutines are back to where they were", func() bool {
		return descriptors() <= fds && runtime.NumGoroutine() <= goroutines
	})
}

func TestManyStartsWithRandomStopsLeaveNothingBehind(t *testing.T) {
	leavesNothingBehind(t, map[bool]int64{true: 2000, false: 300}[thorough()], func(w *wrapper.Wrapper, i int64) {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		req := wrapper.Request{Sh: `: >"$HOME/f"; (setsid sleep 999 &); cat`, Secret: wrapper.NewSecret([]byte("canary")), TTY: i%4 == 0}
		ending := i % 3 // by itself, by Stop, or by a time-out
		if ending != 0 {
			req.Sh += "; sleep 999"
		}
		if ending == 2 {
			req.Timeout = time.Duration(1+random.IntN(300)) * time.Millisecond
		}
		p, err := w.Start(t.Context(), req)
		if err != nil {
			t.Errorf("start %d: %v", i, err)
			return
		}
		if ending == 1 {
			time.Sleep(time.Duration(random.IntN(2) * random.IntN(int(50*time.Millisecond))))
			p.Stop()
		}
		result, err := p.Wait()
		if err != nil || result.TimedOut != (ending == 2) || (result.Err() == nil) != (ending == 0) || ending == 0 && string(result.Stdout) != "canary" {
			t.Errorf("start %d: %+v, %v", i, result, err)
		}
	})
}
