package wrapper

import (
	"context"
	"io"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
)

// A Runner executes a launch that the policy has passed, on this machine or anywhere else. Time-outs, output limits,
// secrets, inhibitors and scratch homes still apply, and the program need not exist here. What only [Local] can
// honour is refused, and so are a terminal and socket activation. It has nothing to do with the profile key runner.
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

	process *launch.Process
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
	if l == nil || l.process == nil {
		return nil, fault.Public(fault.New("pass on the Launch that your Runner was given, or a copy", "this Launch did not come from Wrapper.Run"))
	}
	exit, err := launch.RunHere(ctx, l.process, launch.Call{
		Path: l.Path, Args: l.Args, Env: l.Env, Dir: l.Dir, Stdin: l.Stdin, Stdout: l.Stdout, Stderr: l.Stderr, KillAfter: l.KillAfter,
	})
	return (*Exit)(exit), fault.Public(err)
}

// otherRunner is nil for [Local].
func otherRunner(r Runner) launch.Runner {
	if _, local := r.(Local); local || r == nil {
		return nil
	}
	return func(ctx context.Context, p *launch.Process, c launch.Call) (*launch.Exit, error) {
		exit, err := r.Run(ctx, &Launch{c.Path, c.Args, c.Env, c.Dir, c.Stdin, c.Stdout, c.Stderr, c.KillAfter, p})
		return (*launch.Exit)(exit), err
	}
}
