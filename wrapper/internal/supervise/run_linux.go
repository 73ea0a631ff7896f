package supervise

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/keeper"
)

// giveUpAfter is how long KILL may take. What outlasts it is stuck in the kernel, or another user's.
const giveUpAfter = 10 * time.Second

// Run runs the job until its whole tree is gone. When ctx or the child ends, what is left gets
// TERM, and KILL after job.KillAfter. The Exit is nil if the program never started.
func Run(ctx context.Context, job *Job) (*Exit, error) {
	if NoKeeper() != "" {
		return runGroup(ctx, job)
	}
	l, err := startKeeper(job)
	if err != nil {
		return nil, cannotSupervise(err)
	}
	pid, err := l.launch(ctx, job)
	if err != nil {
		_ = l.close()
		_ = l.cmd.Wait()
		return nil, err
	}
	exit, gone, err := l.watch(ctx, job, pid)
	err = cmp.Or(err, l.close())
	if gone {
		_ = l.cmd.Wait() // the keeper's own status says nothing about the child
	} else {
		go func() { _ = l.cmd.Wait() }()
	}
	return &exit, err
}

func cannotSupervise(cause any) error {
	return fault.New("check the limits on processes and descriptors, and that this program may execute its own file",
		"cannot start the process that supervises the child: %v", cause)
}

// launch waits for the stage, hands it the spec and learns whether the exec worked.
func (l *link) launch(ctx context.Context, job *Job) (pid int, err error) {
	m, ok := receive(l.control)
	switch {
	case !ok:
		return 0, cannotSupervise("it ended at once")
	case m.Kind() == keeper.NoFork:
		return 0, cannotSupervise(syscall.Errno(m.Number()))
	}
	if job.Prepare != nil {
		if err := job.Prepare(m.Number(), l.inTree); err != nil {
			return 0, err
		}
	}
	spec := job.Spec
	if job.Signals != nil {
		spec.Ignore = slices.Concat(spec.Ignore, job.Signals.ignored)
	}
	// An exec can hang, on a dead network mount for one. Then watch takes over and kills it.
	defer context.AfterFunc(ctx, func() { _ = l.stage.SetDeadline(time.Now()) })()
	_, _ = l.stage.Write(keeper.EncodeSpec(&spec)) // a stage that died is reported as the child
	if raw, err := l.stage.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) })
	}
	if failure, failed := receive(l.stage); failed {
		return 0, &child.Failure{Step: child.Step(failure.Kind()), Err: syscall.Errno(failure.Number())}
	}
	return m.Number(), nil
}

func (l *link) inTree(pid int) bool {
	for pid > 1 && pid != l.cmd.Process.Pid {
		pid, _ = strconv.Atoi(keeper.StatField("/proc", pid, keeper.ParentField))
	}
	return pid > 1
}

// messages ends when the keeper does, or when the link is closed.
func (l *link) messages(done <-chan struct{}) <-chan keeper.Message {
	messages := make(chan keeper.Message)
	go func() {
		defer close(messages)
		for m, ok := receive(l.control); ok; m, ok = receive(l.control) {
			select {
			case messages <- m:
			case <-done:
				return
			}
		}
	}()
	return messages
}

func (l *link) watch(ctx context.Context, job *Job, pid int) (exit Exit, gone bool, err error) {
	done := make(chan struct{})
	defer close(done)
	var (
		messages     = l.messages(done)
		cancelled    = ctx.Done()
		signals      <-chan os.Signal
		kill, giveUp <-chan time.Time
		exited       bool
		interrupted  bool
	)
	if job.Signals != nil {
		signals = job.Signals.arrived
	}
	terminate := func() {
		if kill == nil {
			l.send(keeper.Terminate, 0)
			kill, cancelled = time.After(job.KillAfter), nil
		}
	}
	for {
		select {
		case m, open := <-messages:
			switch {
			case !open && !exited:
				return Exit{Code: -1, Signal: unix.SIGKILL, Interrupted: interrupted}, true, fault.New(
					"the child died with it, but its descendants may still run; the shield keeps a child from doing this",
					"the process that supervises the child was killed")
			case !open:
				exit.Interrupted = interrupted
				return exit, true, nil
			case m.Kind() == keeper.Exited:
				exit, exited = exitOf(syscall.WaitStatus(m.Number())), true
				terminate()
			case m.Kind() == keeper.Stopped && job.Signals != nil:
				l.followStop(ctx, pid, syscall.Signal(m.Number()))
			}
		case sig := <-signals:
			l.forward(sig.(syscall.Signal), job.OwnCgroup)
		case <-cancelled:
			interrupted = true
			terminate()
		case <-kill:
			l.send(keeper.Kill, 0)
			_ = l.cmd.Process.Signal(unix.SIGCONT) // in case the child has stopped its parent
			giveUp = time.After(giveUpAfter)
		case <-giveUp:
			if !exited {
				exit.Code = -1
			}
			exit.Interrupted = interrupted
			return exit, false, fault.New("it is stuck in the kernel, or runs as another user; the keeper goes on trying",
				"a process of the child's tree has survived KILL")
		}
	}
}

func (l *link) forward(sig syscall.Signal, ownCgroup bool) {
	switch sig {
	case unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGWINCH:
	default:
		// The keeper cannot tell a signal to its group from one to its unit, which a child in a
		// scope has left. Only the terminal's signals are sure to be the first kind.
		if ownCgroup {
			l.send(keeper.Signal, int(sig))
			return
		}
	}
	l.send(keeper.Forward, int(sig))
}
