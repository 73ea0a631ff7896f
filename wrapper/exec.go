package wrapper

import (
	"context"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
)

// Exec hands this process over to the child, streams and all. It returns only if nothing started,
// and the process should then exit. Warnings go to standard error.
//
// Where it can, it execs in place. If an option needs a parent, this process clears its own
// environment, supervises as [Wrapper.Run] does, passes signals on, and ends as the child did,
// or with status 124 after a time-out.
func (w *Wrapper) Exec(req Request) error {
	defer launch.Surrender()()
	_, ready, err := prepare(context.Background(), launch.ForExec(w.execSetup(req)))
	if err == nil {
		err = launch.Exec(ready)
	}
	return fault.Public(err)
}

func (w *Wrapper) execSetup(r Request) launch.Setup {
	s := w.setup(r)
	if r.Stdin != nil || r.Stdout != nil || r.Stderr != nil || r.Runner != nil || r.TTY || len(r.SecretFiles) > 0 {
		s.Fault = fault.New("use Run", "Exec gives the child this process's own streams, and takes no Runner and no SecretFiles")
	}
	return s
}

// TakeEnviron returns this process's environment and then clears it, in /proc/PID/environ too.
// Give the result to [Open]. Call it early in main, before anything else needs a variable.
func TakeEnviron() ([]string, error) { return launch.TakeEnviron(), nil }
