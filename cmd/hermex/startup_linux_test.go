package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// TestSignalsDuringTheStart sends 1,000 signals, each at a random moment of a launch's first 30 ms.
// One that comes before the child has a handler must kill it, and any other must be reported once.
func TestSignalsDuringTheStart(t *testing.T) {
	child := t.TempDir() + "/signals"
	if out, err := exec.Command(testkit.Need(t, "cc"), "-o", child, "testdata/signals.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const workers = 4
	each := map[bool]int{true: 250, false: 50}[testkit.Thorough()]
	for worker := range workers {
		t.Run(fmt.Sprint(worker), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, uint64(worker)))
			for i := range each {
				// Half of them fall into the first few milliseconds, where hermex itself starts.
				delay := time.Duration(random.Int64N(int64(30*time.Millisecond))) / time.Duration(1+4*(i%2))
				sig := []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGHUP, unix.SIGTSTP}[random.IntN(4)]
				signalAtStart(t, child, sig, delay, []int{1, -1}[random.IntN(2)])
			}
		})
	}
}

func signalAtStart(t *testing.T, child string, sig syscall.Signal, delay time.Duration, sign int) {
	// Not a session of its own, where the kernel would discard TSTP.
	cmd, out := command("hermex", "run", "--timeout", "1h", child), &screen{}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = out, out, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer cmd.Process.Kill() //nolint:errcheck // it is gone, unless the test has failed
	pid, what := cmd.Process.Pid, fmt.Sprintf("%v after %v, to %d times the pid", sig, delay, sign)
	time.Sleep(delay)
	_ = syscall.Kill(sign*pid, sig)

	want := fmt.Sprintln("got", int(sig))
	if sig == unix.SIGTSTP {
		testkit.Eventually(t, "a stop: "+what, func() bool { return testkit.State(pid) == "T" })
		_ = syscall.Kill(sign*pid, unix.SIGCONT)
		want = ""
	}
	ready := func() bool { return strings.Contains(out.String(), "\n"+want) }
	testkit.Eventually(t, "an effect: "+what, func() bool { return ready() || testkit.State(pid) == "" })
	handled := ready()
	_ = cmd.Process.Signal(unix.SIGUSR2) // it queues behind any second copy
	_ = cmd.Wait()
	_, reports, _ := strings.Cut(out.String(), "\n")
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if handled && (reports != want+"got 12\n" || status != 0) || !handled && (status.Signal() != sig || reports != "") {
		t.Errorf("%s: %v\n%s", what, cmd.ProcessState, out)
	}
}

// The keeper holds each signal for a moment, so hermex may follow the child into its stop while the CONT still waits.
func TestAContRightBehindAStopIsNotLost(t *testing.T) {
	t.Parallel()
	for delay := range 12 {
		cmd, out := command("hermex", "run", "--timeout", "1h", "--sh", "echo pid $$; read line"), &screen{}
		cmd.Stdout, cmd.SysProcAttr = out, &syscall.SysProcAttr{Setpgid: true}
		input, _ := cmd.StdinPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		child := out.pid(t)
		_ = cmd.Process.Signal(unix.SIGTSTP)
		time.Sleep(time.Duration(delay) * time.Millisecond)
		_ = cmd.Process.Signal(unix.SIGCONT)
		time.Sleep(30 * time.Millisecond)
		input.Close()
		testkit.Eventually(t, fmt.Sprintf("the end, with a CONT after %d ms", delay), func() bool { return testkit.State(child) == "" })
	}
}

func TestSignalsThatGoCannotReportReachTheChild(t *testing.T) {
	for _, sig := range []syscall.Signal{unix.SIGPROF, unix.SIGURG, unix.SIGCONT, 34} {
		cmd, out := startInSession(t, "run", "--timeout", "1h", "--sh", fmt.Sprintf("trap 'exit 7' %d; echo pid $$; while :; do sleep 0.01; done", sig))
		out.pid(t)
		if _ = cmd.Process.Signal(sig); testkit.Status(cmd.Wait()) != 7 {
			t.Errorf("%v: %v", sig, cmd.ProcessState)
		}
	}
}

func TestASignalByNameIsNotTakenForOneToTheGroup(t *testing.T) {
	cmd, out := startInSession(t, "run", "--timeout", "1h", "--sh", "echo pid $PPID; exec sleep 999")
	keeper := out.pid(t)
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", keeper))
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", keeper))
	if strings.TrimRight(string(line), "\x00") != "(keeper)" || string(name) != "(keeper)\n" {
		t.Errorf("pkill would find the keeper as %q, %q", name, line)
	}
	if _ = cmd.Process.Signal(unix.SIGTERM); testkit.Status(cmd.Wait()) != 128+15 {
		t.Error(cmd.ProcessState)
	}
}
