// Package launch carries out a plan. Each way to launch has a file here, with a function that
// describes the way to the plan, and one that takes the plan: in place or as a deputy (exec.go),
// supervised (start.go), as an exec.Cmd (cmd.go), and as a script or a static wrapper.
package launch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"os/exec"
	"sync"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// A Setup is a launch before its first step. A wrapper.Wrapper holds one that has no request and no way yet.
type Setup struct {
	plan.Input

	Logger        *slog.Logger
	Argv0         string
	Edit          func(*profile.Profile)
	Fake          Fake // nil, but in a test
	WarnOfInherit *sync.Once

	RecordCommand bool // the request's

	// The way sets these.
	runner    Runner  // nil runs the child here
	noKeeper  string  // why there is none, or ""
	deputy    bool    // this process takes the child's place
	mark      *uint64 // what a wrapper leaves for itself to find, or 0
	leftovers string  // what becomes of them if the profile does not say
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

// Ready is what the earlier steps hand to a launch.
type Ready struct {
	Setup   Setup
	Plan    *plan.Plan
	Values  source.Values
	Log     Log
	Record  *record.Record // nil without one
	Network hold.Network   // nil without one

	Began   time.Time
	Context context.Context // it ends at the time-out
	Cancel  context.CancelCauseFunc
	Release func() error // lets go of all that has been fetched and held
}

// unmet returns what a column of the table of keys cannot honour of a profile, or "".
func unmet(p *profile.Profile, column way.Set) string {
	key := profile.Unmet(p, column)
	if key == "secrets" && profile.HasHosts(p) {
		return "a secret with hosts"
	}
	return key
}

// refuse keeps the first reason.
func (s *Setup) refuse(err error) { s.Way.Refusal = cmp.Or(s.Way.Refusal, err) }

// withoutExec is the last step of every way but Exec's.
func withoutExec(s Setup) Setup {
	if s.Argv0 != "" && !s.Bare {
		s.refuse(fault.New("leave it empty, or use Exec", "only Exec can give a program the name in Options.Argv0"))
	}
	if s.Fake != nil && s.Way.Here {
		s.Way.Here, s.Way.NoShield = false, "a fake starts nothing"
	}
	return s
}

// errStopped is the cause with which Stop ends a launch's context.
var errStopped = errors.New("stopped")

// Begin follows the check. It starts the time-out, where 0 is none, and a deputy clears its
// environment before it starts anything that could read that.
func Begin(ctx context.Context, s Setup, timeout time.Duration) Ready {
	if s.deputy {
		TakeEnviron()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stopTimer := func() {}
	if timeout > 0 {
		ctx, stopTimer = context.WithTimeoutCause(ctx, timeout, fault.ErrTimedOut)
	}
	return Ready{Setup: s, Began: time.Now(), Context: ctx, Cancel: func(cause error) { cancel(cause); stopTimer() }}
}
