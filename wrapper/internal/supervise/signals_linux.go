package supervise

import (
	"context"
	"math"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/keeper"
)

// forwarded leaves out the signals that concern this process alone, and URG, which Go uses to preempt.
func forwarded() []os.Signal {
	list := []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTERM,
	}
	if NoKeeper() != "" {
		return list // nobody would report the child's stops
	}
	list = append(list, unix.SIGCONT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGWINCH, unix.SIGVTALRM, unix.SIGIO, unix.SIGPWR)
	for realTime := syscall.Signal(34); realTime <= 64; realTime++ {
		list = append(list, realTime)
	}
	return list
}

// The witnessed keeper needs os/signal, so it takes over here and not in the keeper's own init.
func init() {
	if role, fd := keeper.Role(); role == keeper.Witnessed {
		keeper.Run(fd, watch())
	}
}

// watch makes a signal arrive once. A terminal signals a process group, and systemd a whole unit,
// so the child already has what the supervisor is about to forward. The sender cannot be asked,
// but the keeper stands beside the child: what reached the keeper reached the child.
func watch() keeper.Witness {
	const (
		wait   = 100 * time.Millisecond // systemd signals the main process first, then the rest
		memory = time.Second
	)
	var mu sync.Mutex
	seen := map[os.Signal][]time.Time{}
	arrived := make(chan os.Signal, 128)
	signal.Notify(arrived, forwarded()...)
	go func() {
		for sig := range arrived {
			mu.Lock()
			seen[sig] = append(recent(seen[sig], memory), time.Now())
			if sig == unix.SIGCONT { // a supervisor that was stopped forwards only now what it got meanwhile
				for _, times := range seen {
					for i := range times {
						times[i] = time.Now()
					}
				}
			}
			mu.Unlock()
		}
	}()

	queue := make(chan func(), 1024) // keeps the order: TSTP before CONT
	go func() {
		for decide := range queue {
			decide()
		}
	}()
	return func(sig syscall.Signal, deliver func()) {
		due := time.Now().Add(wait)
		queue <- func() {
			time.Sleep(time.Until(due))
			mu.Lock()
			defer mu.Unlock()
			if times := recent(seen[sig], memory); len(times) > 0 {
				seen[sig] = times[1:]
			} else {
				deliver()
			}
		}
	}
}

func recent(times []time.Time, within time.Duration) []time.Time {
	for len(times) > 0 && time.Since(times[0]) > within {
		times = times[1:]
	}
	return times
}

// followStop stops this process as the child was stopped, so that the shell notices. The keeper
// continues it when the child goes on or the time is up: a child must not escape its time-out this way.
func (l *link) followStop(ctx context.Context, pid int, by syscall.Signal) {
	if !keeper.IsStopped(pid) {
		return // old news
	}
	ticks := math.MaxInt32
	if deadline, ok := ctx.Deadline(); ok {
		ticks = int(min(max(time.Until(deadline)/keeper.Tick, 0)+1, math.MaxInt32))
	}
	l.send(keeper.Wake, ticks)
	raise(by)
}

// raise takes a signal's default action now, whatever the Go runtime would do with it.
func raise(sig syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer child.Swap(sig, child.Swap(sig, child.Action{}))
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
}

// Die ends this process with the signal that killed the child.
func Die(sig syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core that matters is the child's
	raise(sig)
	os.Exit(128 + int(sig)) // pid 1 cannot signal itself
}
