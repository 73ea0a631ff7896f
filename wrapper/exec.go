package wrapper

import (
	"cmp"
	"context"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// Exec hands this process over to the child, streams and all. It returns only if nothing started,
// and the process should then exit. Warnings go to standard error.
//
// Where it can, it execs in place. If an option needs a parent, this process clears its own
// environment, supervises as [Wrapper.Run] does, passes signals on, and ends as the child did,
// or with status 124 after a time-out.
func (w *Wrapper) Exec(req Request) error {
	s, asked := w.setup(req), req.asked()
	way := launch.ForExec(s, asked)
	checked, err := plan.Check(input(s, asked, way))
	if err := cmp.Or(req.checkForExec(), err); err != nil {
		return fault.Public(err)
	}
	defer supervise.Surrender()()
	ctx, cancel := launch.WithTimeout(context.Background(), checked.Timeout())
	defer cancel(nil)
	ready, err := prepare(ctx, s, way, checked)
	if err == nil {
		err = launch.Exec(ctx, cancel, s.Set, ready)
	}
	return fault.Public(err)
}

// TakeEnviron returns this process's environment and then clears it, in /proc/PID/environ too.
// Give the result to [Open]. Call it early in main, before anything else needs a variable.
func TakeEnviron() ([]string, error) { return launch.TakeEnviron(), nil }
