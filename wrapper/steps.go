package wrapper

import (
	"context"

	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// prepare takes a launch through every step but the last, which is the way that the Setup has chosen.
func prepare(ctx context.Context, s launch.Setup) (checked plan.Checked, r launch.Ready, err error) {
	if checked, err = plan.Check(s.Input); err != nil {
		return checked, r, err
	}
	r = launch.Begin(ctx, s, checked.Timeout())
	letGo := func() error { return nil }
	release := func() error {
		r.Cancel(nil)
		defer r.Values.Wipe()
		return letGo()
	}

	r.Values, err = source.Fetch(r.Context, checked.Sources(), commandRunner(s), checked.Rehearse)
	r.Log = launch.NewLog(s, r.Values)
	var held hold.Held
	if err == nil {
		held, letGo, err = hold.Take(r.Context, checked.Needs(r.Values), r.Log)
	}
	if err == nil {
		r.Plan, err = plan.Make(checked, r.Values, held)
	}
	if r.Network, r.Record, r.Release = held.Network, held.Record, release; err != nil {
		_ = release() // the refusal says more
	}
	return checked, r, err
}

// commandRunner starts a secret's command, in a launch of its own.
func commandRunner(s launch.Setup) source.Runner {
	return func(ctx context.Context, c source.Command) error {
		w := wrap(source.Set{Manifest: s.Manifest, Profile: c.Profile, Environ: s.Environ}, Options{Logger: s.Logger, Proxy: s.Proxy})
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
