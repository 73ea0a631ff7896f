package wrapper

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// Exec hands this process over to the child, streams and all. It returns only if nothing started,
// and the process should then exit. Warnings go to standard error.
//
// Where it can, it execs in place. If an option needs a parent, this process clears its own
// environment, supervises as [Wrapper.Run] does, passes signals on, and ends as the child did,
// or with status 124 after a time-out.
func (w *Wrapper) Exec(req Request) error {
	p, err := w.plan(order{req: req, purpose: toExec})
	if err != nil {
		return fault.Public(err)
	}
	supervise.Surrender()
	if p.way == way.InPlace {
		return fault.Public(p.become())
	}
	return fault.Public(p.standIn())
}

func (p *plan) become() error {
	held, err := p.acquire(context.Background())
	if err != nil {
		return err
	}
	defer held.release() //nolint:errcheck // the exec's failure says more
	if err := p.secretAsStdin(held); err != nil {
		return err
	}
	p.announce()
	p.leaveMark()
	if p.View.NeedsOneThread() {
		return p.becomeByRelay()
	}
	return startError(&p.Spec, child.Become(&p.Spec))
}

func (p *plan) standIn() error {
	if _, err := TakeEnviron(); err != nil {
		return err
	}
	process, err := p.newProcess(context.Background())
	if err != nil {
		return err
	}
	p.req.Stdin, p.req.Stdout, p.req.Stderr = os.Stdin, os.Stdout, os.Stderr
	if p.way == way.Keeper {
		if err := p.secretAsStdin(process.held); err != nil {
			process.finish()
			return err
		}
	}
	p.leaveMark()
	process.run()
	result, err := process.Wait()
	if result == nil {
		return err
	}
	if err != nil && !isBrokenPipe(err) { // the child has run, so its status is the one that counts
		printWarning(fault.From(err))
	}
	switch {
	case result.TimedOut:
		os.Exit(fault.TimedOut)
	case result.Signal != 0:
		supervise.Die(result.Signal)
	case result.ExitCode == 0 && errors.Is(err, supervise.ErrOutput) && !isBrokenPipe(err):
		os.Exit(1) // without hermex the child's own write would have failed
	}
	os.Exit(result.ExitCode)
	return nil
}

// secretAsStdin makes the secret this process's own standard input, so that nothing has to feed it.
func (p *plan) secretAsStdin(held *holdings) error {
	if held.secret == nil {
		return nil
	}
	var err error
	if p.input.itself {
		err = fileAsStdin(p.input.file)
	} else {
		err = memoryAsStdin(held.secret)
	}
	if err != nil {
		return fault.New("check the limits on descriptors and file size", "cannot put the secret on standard input: %v", fault.Cause(err))
	}
	held.given = true
	return nil
}

// isBrokenPipe recognises a reader that has left, which the child learns of as it would without hermex.
func isBrokenPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }
