// Package launch carries out a plan. Each way to launch has a file here, with a function that
// describes the way to the plan, and one that takes the plan: in place or as a deputy (exec.go),
// supervised (start.go), as an exec.Cmd (cmd.go), and as a script or a static wrapper.
package launch

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os/exec"
	"sync"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// A Setup is what all launches of one wrapper.Wrapper share.
type Setup struct {
	source.Set // without a request's secrets; a nil Environ is this process's own at each launch

	Logger       *slog.Logger
	Argv0, Proxy string
	Edit         func(*profile.Profile)
	Fake         Fake // nil, but in a test

	WarnOfInherit *sync.Once
}

// A Handle is the underlying type of wrapper.Wrapper. Package wrappertest can convert one and so
// give it a Fake, and no other program can see into it.
type Handle struct{ setup Setup }

// Pack returns the Handle of a Setup.
func Pack(s Setup) *Handle { return &Handle{s} }

// Unpack returns a copy of the Setup.
func (h *Handle) Unpack() Setup { return h.setup }

// A Fake takes the place of every child. The policy applies as ever, but the machine need not have
// the program, the secret's file or systemd.
type Fake interface {
	// Run plays a child. It calls started, with a writer for what is typed on the child's terminal.
	Run(ctx context.Context, call Call, started func(keyboard io.Writer)) (*Exit, error)
	// Divert points a Cmd that the policy has passed at the fake.
	Divert(cmd *exec.Cmd) error
}

// A Way is one way to launch: what the plan has to know of it, and what this package does.
type Way struct {
	plan.Way
	refuse func(demand string) error // words what this way cannot honour

	// For a supervised launch.
	runner    Runner // nil runs the child here
	noKeeper  string // why there is none, or ""
	deputy    bool   // this process takes the child's place
	leftovers string // what becomes of them if the profile does not say
}

// Ready is what the earlier steps hand to a launch.
type Ready struct {
	Way     Way
	Plan    *plan.Plan
	Values  source.Values
	Environ []string // the caller's
	Log     *Log
	Release func() error // lets go of all that has been fetched and held
}

// unmet returns what a column of the table of keys cannot honour of a profile, or "".
func unmet(p *profile.Profile, column way.Set) string {
	key := profile.Unmet(p, column)
	if key == "secrets" && profile.Hosts(p) != nil {
		return "a secret with hosts"
	}
	return key
}

// refuseArgv0 is for every way but Exec's.
func refuseArgv0(s Setup, req plan.Request) error {
	if s.Argv0 == "" || req.Bare {
		return nil
	}
	return fault.New("leave it empty, or use Exec", "only Exec can give a program the name in Options.Argv0")
}

// pretend makes a way that of the Setup's fake, if it has one.
func (w Way) pretend(s Setup) Way {
	if s.Fake != nil {
		w.Here, w.NoShield = false, "a fake starts nothing"
	}
	return w
}

// errStopped is the cause with which Stop ends a launch's context.
var errStopped = errors.New("stopped")

// WithTimeout returns the context of one launch. Its time-out covers the fetching too, and 0 is none.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if timeout == 0 {
		return ctx, cancel
	}
	ctx, stopTimer := context.WithTimeoutCause(ctx, timeout, fault.ErrTimedOut)
	return ctx, func(cause error) { cancel(cause); stopTimer() }
}
