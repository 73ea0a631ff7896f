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
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// An Order is a launch before its first step. A wrapper.Wrapper holds one that has no request and no way yet.
type Order struct {
	plan.Input

	Logger        *slog.Logger
	Argv0         string
	Edit          func(*profile.Profile)
	Fake          Fake // nil, but in a test
	WarnOfInherit *sync.Once

	// A supervised way sets these.
	runner    Runner // nil runs the child here
	noKeeper  string // why there is none, or ""
	deputy    bool   // this process takes the child's place
	leftovers string // what becomes of them if the profile does not say
}

// A Handle is the underlying type of wrapper.Wrapper. Package wrappertest can convert one and so
// give it a Fake, and no other program can see into it.
type Handle struct{ order Order }

// Pack returns the Handle of an Order.
func Pack(o Order) *Handle { return &Handle{o} }

// Unpack returns a copy of the Order.
func (h *Handle) Unpack() Order { return h.order }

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
	Order  Order
	Plan   *plan.Plan
	Values source.Values
	Log    Log

	Context context.Context // it ends at the time-out
	Cancel  context.CancelCauseFunc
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

// refuse keeps the first reason.
func (o *Order) refuse(err error) { o.Way.Refusal = cmp.Or(o.Way.Refusal, err) }

// withoutExec is the last step of every way but Exec's.
func withoutExec(o Order) Order {
	if o.Argv0 != "" && !o.Bare {
		o.refuse(fault.New("leave it empty, or use Exec", "only Exec can give a program the name in Options.Argv0"))
	}
	if o.Fake != nil && o.Way.Here {
		o.Way.Here, o.Way.NoShield = false, "a fake starts nothing"
	}
	return o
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
