package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A screen gathers what a process prints.
type screen struct {
	mu   sync.Mutex
	text string
	read int // how far expect has come
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text += strings.ReplaceAll(string(p), "\r", "")
	return len(p), nil
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text
}

// expect waits for a pattern after the last one, and returns its last group.
func (s *screen) expect(t *testing.T, pattern string) (group string) {
	t.Helper()
	re := regexp.MustCompile(pattern)
	defer func() {
		if t.Failed() {
			t.Logf("the screen:\n%s", s)
		}
	}()
	testkit.Eventually(t, pattern, func() bool {
		rest := s.String()[s.read:]
		at := re.FindStringSubmatchIndex(rest)
		if at != nil {
			group, s.read = rest[at[len(at)-2]:at[len(at)-1]], s.read+at[1]
		}
		return at != nil
	})
	return group
}

func (s *screen) pid(t *testing.T) int {
	t.Helper()
	pid, _ := strconv.Atoi(s.expect(t, `pid (\d+)\n`))
	return pid
}

func startInSession(t *testing.T, args ...string) (*exec.Cmd, *screen) {
	t.Helper()
	cmd, out := command("hermex", args...), &screen{}
	cmd.Stdout, cmd.SysProcAttr = out, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd, out
}

func TestEachSignalArrivesOnce(t *testing.T) {
	for name, c := range map[string]struct {
		sign   int
		prefix []string
	}{
		"sent to hermex":                          {1, nil},
		"sent to its group":                       {-1, nil},
		"sent to a group that the child has left": {-1, []string{"setsid"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd, out := startInSession(t, slices.Concat(modes["supervised"], c.prefix, []string{"child", "signals"})...)
			want := fmt.Sprintln("pid", out.pid(t))
			for _, sig := range reported {
				_ = syscall.Kill(c.sign*cmd.Process.Pid, sig)
				want += out.expect(t, fmt.Sprintln("got", int(sig)))
			}
			// This one queues behind any second copy of the others.
			_ = cmd.Process.Signal(unix.SIGUSR2)
			if err := cmd.Wait(); err != nil || out.String() != want+fmt.Sprintln("got", int(unix.SIGUSR2)) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestDeathBySignalIsMirrored(t *testing.T) {
	for mode, run := range modes {
		for _, sig := range []syscall.Signal{unix.SIGTERM, unix.SIGKILL, unix.SIGINT, unix.SIGPIPE, unix.SIGSEGV, unix.SIGUSR1, unix.SIGQUIT} {
			cmd := command("hermex", slices.Concat(run, []string{"env", "--default-signal", "sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", sig)})...)
			o := outcomeOf(cmd)
			if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != sig || o.stderr != "" {
				t.Errorf("%s, %v: %v, %+v", mode, sig, cmd.ProcessState, o)
			}
		}
	}
}

func TestTheTreeDiesWithHermex(t *testing.T) {
	cmd, out := startInSession(t, "run", "--timeout", "1h", "--sh", `trap "" TERM HUP; (setsid sleep 999 & echo pid $!); echo pid $$; sleep 999`)
	pids := []int{out.pid(t), out.pid(t)}
	_, _ = cmd.Process.Kill(), cmd.Wait()
	for _, pid := range pids {
		testkit.Eventually(t, "the tree is gone", func() bool { return testkit.State(pid) == "" })
	}
}

func TestHermexStopsAndGoesOnWithItsChild(t *testing.T) {
	start := func(timeout string) (*exec.Cmd, int) {
		cmd, out := startInSession(t, "run", "--timeout", timeout, "--sh", "echo pid $$; kill -STOP $$; exit 3")
		return cmd, out.pid(t)
	}
	cmd, child := start("1h")
	testkit.Eventually(t, "hermex is stopped", func() bool { return testkit.State(cmd.Process.Pid) == "T" })
	_ = syscall.Kill(child, unix.SIGCONT)
	if status := testkit.Status(cmd.Wait()); status != 3 {
		t.Errorf("after the child was continued: status %d", status)
	}
	if cmd, _ = start("2s"); testkit.Status(cmd.Wait()) != 124 {
		t.Errorf("a stopped child escaped its time-out: %v", cmd.ProcessState)
	}
}

// A terminal is an interactive bash on a real pty.
type terminal struct {
	*screen
	pty *os.File
}

func newTerminal(t *testing.T) *terminal {
	cmd := command(testkit.Need(t, "bash"), "--norc", "--noediting", "-i")
	cmd.Env = []string{madeUpEnviron()[0], "PS1=prompt> ", "TERM=xterm"}
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	if err != nil {
		t.Fatal(err)
	}
	term := &terminal{&screen{}, master}
	go func() { _, _ = io.Copy(term, master) }()
	t.Cleanup(func() { _, _, _ = cmd.Process.Signal(unix.SIGHUP), master.Close(), cmd.Wait() })
	term.expect(t, "prompt> ")
	return term
}

func (term *terminal) press(t *testing.T, keys, expect string) string {
	t.Helper()
	if _, err := term.pty.WriteString(keys); err != nil {
		t.Fatal(err)
	}
	return term.expect(t, expect)
}

// idle reports whether a process has no signal pending, and no thread that is still handling one.
func idle(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	busy := func(thread os.DirEntry) bool {
		id, _ := strconv.Atoi(thread.Name())
		return testkit.State(id) != "S"
	}
	return regexp.MustCompile(`ShdPnd:\s+0+\n`).Match(status) && !slices.ContainsFunc(threads, busy)
}

func TestOnATerminal(t *testing.T) {
	t.Run("Ctrl-C, Ctrl-Z, fg and resizing", func(t *testing.T) {
		term := newTerminal(t)
		pid, _ := strconv.Atoi(term.press(t, "hermex run --timeout 1m child signals\n", `pid (\d+)\n`))
		term.press(t, "\x03", "got 2\n")
		term.press(t, "\x1a", `(?s)Stopped.*prompt> `)
		if state := testkit.State(pid); state != "T" {
			t.Errorf("after Ctrl-Z the child is in state %q", state)
		}
		term.press(t, "fg\n", "child signals\n")
		term.press(t, "abc\n", "read 3 characters")
		if err := pty.Setsize(term.pty, &pty.Winsize{Rows: 30, Cols: 100}); err != nil {
			t.Fatal(err)
		}
		term.expect(t, "got 28\n")

		// In the background, reading the terminal stops the job again.
		term.press(t, "\x1a", `(?s)Stopped.*prompt> `)
		term.press(t, "bg; wait; echo $?-seen\n", `(?is)stopped.*\d-seen`)
		// A signal to the stopped job waits for it, and still comes once. The stop outlasts the keeper's memory.
		term.press(t, "kill -USR1 %1; sleep 1.5; fg\n", "got 10\n")
		term.press(t, "abcd\n", "read 4 characters")
		foreground, err := unix.IoctlGetUint32(int(term.pty.Fd()), unix.TIOCGPGRP)
		if err != nil {
			t.Fatal(err)
		}
		// USR2 has to be forwarded last.
		testkit.Eventually(t, "hermex has passed on its signals", func() bool { return idle(int(foreground)) })
		_ = syscall.Kill(int(foreground), unix.SIGUSR2) // hermex alone: it leads the group
		term.expect(t, `(?s)got 12\n.*prompt> `)
		if text := term.String(); strings.Count(text, "got ") != 4 {
			t.Errorf("a signal arrived twice:\n%s", text)
		}
	})
	t.Run("a child that stops itself on Ctrl-Z", func(t *testing.T) {
		term := newTerminal(t)
		term.press(t, `hermex run --timeout 1m bash -c 'trap "kill -STOP $$; exit 5" TSTP; echo up$((1+1)); while :; do :; done'`+"\n", "up2")
		term.press(t, "\x1a", `(?s)Stopped.*prompt> `)
		term.press(t, "fg; echo status $?\n", "status 5")
	})
	t.Run("Ctrl-C ends a loop, and a pipeline keeps the terminal", func(t *testing.T) {
		term := newTerminal(t)
		term.press(t, "while :; do hermex run --timeout 1m --sh 'echo up$((1+1)); exec sleep 999'; done\n", "up2")
		term.press(t, "\x03", "prompt> ")
		term.press(t, "hermex run --timeout 1m yes up | { read x; echo $x$x; read y </dev/tty; echo $y$y; }\n", "upup")
		term.press(t, "key\n", `(?s)keykey.*prompt> `)
	})
	t.Run("Ctrl-C leaves a log's writer its time, and Ctrl-Z stops the wait for it", func(t *testing.T) {
		term, dir := newTerminal(t), t.TempDir()
		script := write(t, dir+"/job", `exec > >(trap "" INT; echo ready $$ >&2; cat >/dev/null; echo up4 >&2
				until test -e go; do sleep 0.01; done; echo whole >&2)
			trap "exit 1" INT; echo ready $$ >&2; while :; do sleep 0.01; done`, 0o644)
		term.press(t, "hermex run -C "+dir+" --timeout 1m --kill-after 1m bash "+script+"\n", "ready ")
		child, _ := strconv.Atoi(term.expect(t, `ready (\d+)\n`)) // now both traps are set
		term.press(t, "\x03", "up4")
		testkit.Eventually(t, "the keeper has reaped the child", func() bool { return syscall.Kill(child, 0) == syscall.ESRCH })
		term.press(t, "\x1a", `(?s)Stopped.*prompt> `)
		write(t, dir+"/go", "", 0o644)
		if term.press(t, "fg; echo status $?\n", "(?s)whole.*status 1"); strings.Contains(term.String(), "warning") {
			t.Error(term)
		}
	})
	t.Run("a shell that suspends itself gets the terminal back", func(t *testing.T) {
		term := newTerminal(t)
		term.press(t, "hermex run --timeout 1m --set HISTFILE= --set 'PS1=inner> ' bash --norc --noediting -i\n", "\ninner> ")
		term.press(t, "suspend\n", `(?s)Stopped.*prompt> `)
		term.press(t, "fg\n", "\ninner> ")
		term.press(t, "echo $PS1$((1+1))\n", "inner> 2")
	})
	t.Run("a passphrase prompt", func(t *testing.T) {
		testkit.Need(t, "cryptsetup")
		image := write(t, t.TempDir()+"/luks.img", "", 0o600)
		format := command("hermex", "run", "cryptsetup", "luksFormat", "-q", "--pbkdf=pbkdf2", "--pbkdf-force-iterations=1000", "--key-file=-", image)
		format.Stdin = strings.NewReader("sesame")
		if err := errors.Join(os.Truncate(image, 20<<20), format.Run()); err != nil {
			t.Fatal(err)
		}
		term := newTerminal(t)
		term.press(t, "hermex run --timeout 1m cryptsetup open --test-passphrase "+image+"; echo status $?\n", "Enter passphrase")
		testkit.Eventually(t, "echo is off", func() bool {
			settings, err := unix.IoctlGetTermios(int(term.pty.Fd()), unix.TCGETS)
			return err == nil && settings.Lflag&unix.ECHO == 0
		})
		if term.press(t, "sesame\n", "status 0"); strings.Contains(term.String(), "sesame") {
			t.Error("the passphrase was echoed")
		}
	})
	t.Run("colour, unless NO_COLOR", func(t *testing.T) {
		term := newTerminal(t)
		if text := term.press(t, "NO_COLOR=1 hermex explain\n", `(?s)ACTION.*prompt> `); strings.Contains(text, "\x1b") {
			t.Errorf("%q", text)
		}
		term.press(t, "hermex explain\n", "\x1b\\[32mkept +PATH")
	})
}
