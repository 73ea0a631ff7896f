// Package supervise runs a child to its end, and sees to what it leaves behind.
package supervise

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// A Job is one supervised launch.
type Job struct {
	child.Spec
	Stdin          io.Reader // nil is the null device, for all three
	Stdout, Stderr io.Writer
	KillAfter      time.Duration // from TERM to KILL
	Leftovers      string        // the key of that name

	// Group supervises without a keeper. That reaches the child's process group and no further,
	// and can do nothing of the Spec but Path, Args, Env and Dir.
	Group bool

	// Deputy, from [Catch], makes this process take the child's place: they share a process
	// group, and the signals that arrive are passed on. With nil the child has a session of its own.
	Deputy *Deputy

	// The rest needs a keeper, but for Started.

	// Terminal gives the child a terminal, which Stdout reads. A nil Stdin means that terminal,
	// and so does a Stderr that is Stdout. Keyboard is typed on it.
	Terminal bool
	Keyboard io.Reader

	// Extra are descriptors that the child gets as 3, 4 and so on. A deputy cannot give any.
	Extra []int

	// Joins is for a Spec with a Network.
	Joins mounts.Network
	// Move runs before the program starts, and takes its process out of this one's cgroup.
	Move func(pid int) error

	// Forked is called when the child has a pid, and Started when the program runs.
	Forked, Started func(*Child)

	// Over is called when the tree is gone, while the keeper still takes its namespaces down. It must not block.
	Over func()

	// Mounts is called on Run's goroutine, when a child has its view and is about to be let go.
	Mounts func(Mounter)
}

// A Mounter is the keeper of a child that has a view.
type Mounter interface {
	// Root is the path by which this process sees the files as the child does, or "".
	Root() string
	// Mount covers one more path. The error is io.EOF once the keeper has gone.
	Mount(mounts.Step) error
}

// A Child is a job that is under way. Its fields are safe for concurrent use, also after the job has ended.
type Child struct {
	Pid      int
	Signal   func(syscall.Signal) error
	InTree   func(pid int) bool
	Terminal *os.File // the master side, or nil
}

// An Exit is how the child ended.
type Exit struct {
	Code        int // -1 if a signal killed it
	Signal      syscall.Signal
	Interrupted bool     // the context ended first
	CutOff      bool     // what was kept running still has one of the pipes that end now
	Unfinished  bool     // what was kept or ended still had the pipe of Stdout
	Ended       []string // the programs that it left running, and that had to be ended
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// Run runs the job until its tree is gone. The Exit is nil if the program never started.
func Run(ctx context.Context, job *Job) (*Exit, error) {
	s, err := openStreams(job)
	if err != nil {
		return nil, cannotSupervise(err)
	}
	start := startKeeper
	if job.Group {
		start = startGroup
	}
	t, err := start(ctx, job, s)
	s.handedOver()
	var exit *Exit
	if err == nil {
		if exit, err = watch(ctx, job, t, s.stdout); job.Over != nil && exit != nil {
			job.Over()
		}
		t.close()
	}
	closing := closeStreams(ctx, job, s, exit)
	if exit != nil && closing == nil && job.Leftovers == "keep" {
		exit.CutOff = slices.ContainsFunc(s.drains, func(d *drain) bool { return d.held })
		exit.Unfinished = s.stdout != nil && s.stdout.held
	}
	return exit, cmp.Or(err, closing)
}

// closeStreams waits until the output is written. A reader that takes no more must not keep a
// deputy alive where it would not have kept the child.
func closeStreams(ctx context.Context, job *Job, s *streams, exit *Exit) error {
	if job.Deputy == nil || len(s.drains) == 0 || exit == nil {
		return s.close()
	}
	job.Deputy.StopForwarding()
	closed := make(chan error, 1)
	go func() { closed <- s.close() }()
	if exit.Signal == 0 {
		select {
		case err := <-closed:
			return err
		case <-ctx.Done():
		}
	}
	select {
	case err := <-closed:
		return err
	case <-time.After(job.KillAfter):
		exit.Interrupted = ctx.Err() != nil
		return fault.New("see why its reader has stopped", "the last of the child's output is lost").Because(errors.Join(ErrAbandoned, ErrOutput))
	}
}

// ErrAbandoned says that a writer is still blocked, and must not be waited for.
var ErrAbandoned = errors.New("the output's reader takes no more")
