package wrapper

import (
	"context"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// A Runner executes a launch that the policy has passed.
type Runner interface {
	// Run returns when the child's tree is gone and its output is written. The Exit is nil if
	// nothing started. If ctx ends first, Run ends the tree, and returns the Exit with ctx.Err().
	Run(ctx context.Context, launch *Launch) (*Exit, error)
}

// A Launch is what a [Runner] gets. A Runner may change it and pass it on to [Local].
type Launch struct {
	Path           string   // the file to execute; if this machine lacks the program, where it was first looked for
	Args           []string // with argv[0]
	Env            []string // the child's whole environment
	Dir            string   // empty for the caller's
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	KillAfter      time.Duration // from TERM to KILL

	process *Process
}

// An Exit is how a child ended.
type Exit struct {
	ExitCode int            // -1 if a signal killed it
	Signal   syscall.Signal // 0 if it exited
	Shielded bool           // it ran behind the shield
}

// SignalName is a name such as SIGTERM, or "" if the child exited.
func (e Exit) SignalName() string {
	if e.Signal == 0 {
		return ""
	}
	return signals.Name(e.Signal)
}

// Local is the default [Runner]. It runs the child on this machine, in a systemd scope if the profile says so.
type Local struct{}

// Run implements [Runner], for a Launch that came from [Wrapper.Start] or [Wrapper.Run].
func (Local) Run(ctx context.Context, l *Launch) (*Exit, error) {
	job, err := l.job()
	if err != nil {
		return nil, fault.Public(err)
	}
	plan := l.process.plan
	relay, err := plan.plumb(ctx, job)
	if err != nil {
		return nil, fault.Public(err)
	}
	if relay != nil {
		defer relay.Close()
	}
	if plan.way != way.Runner { // for another Runner that has been done
		plan.announce()
	}
	ended, err := supervise.Run(ctx, job)
	if ended == nil {
		return nil, fault.Public(startError(&job.Spec, err))
	}
	l.process.ended.Store(ended)
	if err == nil && ended.Interrupted {
		err = ctx.Err()
	}
	return &Exit{ExitCode: ended.Code, Signal: ended.Signal, Shielded: job.Shield > 0}, fault.Public(err)
}

// job checks again what another Runner may have changed.
func (l *Launch) job() (*supervise.Job, error) {
	if l == nil || l.process == nil {
		return nil, fault.New("pass on the Launch that your Runner was given, or a copy", "this Launch did not come from Wrapper.Run")
	}
	process, plan := l.process, l.process.plan
	job := &supervise.Job{
		Spec: plan.Spec, Stdin: l.Stdin, Stdout: l.Stdout, Stderr: l.Stderr, KillAfter: l.KillAfter,
		Leftovers: plan.leftovers(), Group: plan.noKeeper() != "", Deputy: process.held.standIn, Terminal: plan.req.TTY,
		Started: func(c *supervise.Child) {
			process.child.Store(c)
			process.markStarted()
		},
	}
	job.Path, job.Args, job.Env, job.Dir = l.Path, l.Args, append([]string{}, l.Env...), l.Dir
	if plan.req.TTY {
		if job.Keyboard = plan.req.Stdin; process.held.secret == nil {
			job.Stdin = nil
		}
	}
	holdsNUL := func(text string) bool { return strings.Contains(text, "\x00") }
	switch {
	case plan.missing != nil && l.Path == plan.Path:
		return nil, plan.missing
	case slices.ContainsFunc(slices.Concat(job.Args, job.Env, []string{job.Path, job.Dir}), holdsNUL):
		return nil, fault.New("pass binary data on standard input", "the Launch holds a NUL character")
	case job.Group && plan.needsPlumbing(job.Env):
		return nil, plan.cannotHonour("the variables of a systemd service")
	}
	return job, nil
}
