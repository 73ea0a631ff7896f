package wrapper

import (
	"context"
	"fmt"
	"os"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

const statusTimedOut = 124

// Exec hands this process over to the child, streams and all. It returns only if nothing started,
// and the process should then exit.
//
// Where it can, it execs in place. If an option needs a parent, this process clears its own
// environment, supervises as [Wrapper.Run] does, passes signals on, and ends as the child did,
// or with status 124 after a time-out.
func (w *Wrapper) Exec(req Request) error {
	if req.Stdin != nil || req.Stdout != nil || req.Stderr != nil || req.Runner != nil {
		return fault.New("use Run", "Exec gives the child this process's own streams, and takes no Runner")
	}
	hasSecret := req.Secret != nil || w.profile.StdinFile != "" || w.profile.StdinCredential != ""
	if w.needsParent() == "" && req.Timeout == 0 && canExec(hasSecret) {
		return w.execInPlace(&req)
	}

	environ, err := TakeEnviron()
	if err != nil {
		return err
	}
	if w.environ == nil {
		w = &Wrapper{manifest: w.manifest, profile: w.profile, logger: w.logger, environ: environ}
	}
	req.Stdout, req.Stderr = os.Stdout, os.Stderr
	result, err := w.run(context.Background(), &req, true)
	if result == nil {
		return err
	}
	if err != nil { // the child has run, so its status is the one that counts
		e := fault.From(err)
		fmt.Fprintf(os.Stderr, "hermex: warning: %s\nhermex: hint: %s\n", e.Message, e.Hint)
	}
	switch {
	case result.TimedOut:
		os.Exit(statusTimedOut)
	case result.Signal != 0:
		supervise.Die(result.Signal)
	}
	os.Exit(result.ExitCode)
	return nil
}

func (w *Wrapper) execInPlace(req *Request) error {
	p, err := w.plan(req, setting{})
	if err != nil {
		return err
	}
	secret, release, err := w.secret(req)
	if err != nil {
		return err
	}
	defer release()
	if secret != nil {
		if err := secret.check(p.Args, req.Env); err != nil {
			return err
		}
		if err := becomeStdin(secret); err != nil {
			return fault.New("allow memfd_create, or add a timeout, with which hermex feeds a pipe",
				"cannot put the secret on standard input: %v", err)
		}
	}
	w.announce(p)
	return startError(&p.Spec, child.Become(&p.Spec))
}
