package supervise

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A Deputy is this process in the place of a child. It forwards every signal to the keeper's
// socket, where those that come before the keeper wait for it.
type Deputy struct {
	ours    *os.File
	theirs  int
	ignored []int // by whoever started this process, as nohup does
	manager int
	inUnit  bool
}

// faults are the signals that Go itself needs. Of those, only one that a process has sent is forwarded.
var faults = []int{int(unix.SIGSEGV), int(unix.SIGBUS), int(unix.SIGFPE), int(unix.SIGURG)}

// forwardable leaves out CHLD, which concerns this process alone, and the two that the C library keeps for threads.
func forwardable(signal int) bool {
	return signal != int(unix.SIGKILL) && signal != int(unix.SIGSTOP) && signal != int(unix.SIGCHLD) && signal != 32 && signal != 33
}

// Surrender gives the signals that end a program their default actions back. Go's own handler
// runs on any thread, and an exec on another one can cut it short, with the signal lost.
func Surrender() (undo func()) {
	signals := [...]syscall.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}
	var before [len(signals)]raw.Action
	for i, signal := range signals {
		if before[i] = raw.Current(int(signal)); before[i].Handler > raw.Ignored {
			raw.Swap(int(signal), raw.Action{})
		}
	}
	return func() {
		for i, signal := range signals {
			raw.Swap(int(signal), before[i])
		}
	}
}

// Catch starts to forward signals, for good: the process ends as its child does. getenv reads the
// environment that this process was started with.
func Catch(getenv func(name string) string) (*Deputy, error) {
	ours, fd, theirs, err := osfile.SocketPair()
	if err != nil {
		return nil, cannotSupervise(err)
	}
	manager, _ := strconv.Atoi(getenv("MANAGERPID"))
	s := &Deputy{ours: ours, theirs: theirs, manager: cmp.Or(manager, 1), inUnit: getenv("INVOCATION_ID") != ""}
	forward := newForwarder(fd)
	for signal := 1; signal <= raw.LastSignal; signal++ {
		if forwardable(signal) && forward(signal, slices.Contains(faults, signal)).Handler == raw.Ignored {
			s.ignored = append(s.ignored, signal)
		}
	}
	return s, nil
}

// StopForwarding lets a signal end this process again, once there is no child to take it.
func (s *Deputy) StopForwarding() {
	for _, signal := range s.ignored {
		raw.Swap(signal, raw.Action{Handler: raw.Ignored})
	}
	Surrender()
}

// letGoOfPipes lets the other end see it when the child closes a pipe or a socket. Standard error
// stays, for warnings. So do files: closing one would release this process's locks on it.
func (s *Deputy) letGoOfPipes(kept []int) {
	if s == nil {
		return
	}
	for _, fd := range append([]int{0, 1}, kept...) {
		var info unix.Stat_t
		if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFIFO && info.Mode&unix.S_IFMT != unix.S_IFSOCK {
			continue
		}
		if null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0); err == nil {
			_ = unix.Dup3(null, fd, 0)
			unix.Close(null)
		}
	}
}

// raise takes a signal's default action now, whatever the Go runtime would do with it.
func raise(signal syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer raw.Swap(int(signal), raw.Swap(int(signal), raw.Action{}))
	defer raw.SetMask(raw.SetMask(0))
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), signal)
}

// Die ends this process with the signal that killed the child.
func Die(signal syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core that matters is the child's
	raise(signal)
	os.Exit(128 + int(signal)) // pid 1 cannot signal itself
}

// signals is for a group, which never has a deputy here: that can always fork a keeper.
func (*Deputy) signals() <-chan os.Signal { return nil }

func isStop(signal syscall.Signal) bool {
	return signal == unix.SIGTSTP || signal == unix.SIGTTIN || signal == unix.SIGTTOU
}
