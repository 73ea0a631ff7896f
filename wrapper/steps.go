package wrapper

import (
	"context"
	"os"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// A launch is check, fetch, hold and make, and then one of the ways in package launch.

// setup returns what one launch starts from.
func (w *Wrapper) setup(req Request) launch.Setup {
	s := w.unpack()
	if s.Environ == nil {
		s.Environ = os.Environ()
	}
	s.Stdin = req.Secret.unbox()
	for _, secret := range req.SecretFiles {
		s.Files = append(s.Files, secret.unbox())
	}
	return s
}

func input(s launch.Setup, req plan.Request, way launch.Way) plan.Input {
	return plan.Input{Set: s.Set, Request: req, Way: way.Way, Proxy: s.Proxy, Logged: s.Logger != nil}
}

// prepare takes a launch from its check to its plan. ctx ends the waiting.
func prepare(ctx context.Context, s launch.Setup, way launch.Way, checked plan.Checked) (launch.Ready, error) {
	values, err := source.Fetch(ctx, checked.Sources(), commandRunner(s), checked.Rehearse)
	if err != nil {
		return launch.Ready{}, err
	}
	log := launch.NewLog(s, way, values)
	held, letGo, err := hold.Take(ctx, checked.Needs(values), log)
	if err != nil {
		values.Wipe()
		return launch.Ready{}, err
	}
	release := func() error {
		defer values.Wipe()
		return letGo()
	}
	made, err := plan.Make(checked, values, held)
	if err != nil {
		_ = release() // the refusal says more
		return launch.Ready{}, err
	}
	return launch.Ready{Way: way, Plan: made, Values: values, Environ: s.Environ, Log: log, Release: release}, nil
}

// commandRunner starts a secret's command, in a launch of its own.
func commandRunner(s launch.Setup) source.Runner {
	return func(ctx context.Context, c source.Command) error {
		w := (*Wrapper)(launch.Pack(launch.Setup{
			Set: source.Set{Manifest: s.Manifest, Profile: c.Profile, Environ: s.Environ}, Logger: s.Logger, Proxy: s.Proxy, WarnOfInherit: new(sync.Once),
		}))
		if c.Prompts {
			return launch.Prompt(w.Command(ctx, c.Argv[0], c.Argv[1:]...), c)
		}
		result, err := w.Run(ctx, Request{Argv: c.Argv, Stdout: c.Stdout, Stderr: c.Stderr})
		if err != nil {
			return err
		}
		result.program = "" // the message has it already
		return result.Err()
	}
}
