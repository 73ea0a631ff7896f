package launch

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// RunHere is the Runner of this machine. It checks again what another Runner may have changed in the Call.
func RunHere(ctx context.Context, p *Process, call Call) (*Exit, error) {
	settings := p.Plan.Settings()
	job := &supervise.Job{
		Spec: p.Plan.Spec(), Stdin: call.Stdin, Stdout: call.Stdout, Stderr: call.Stderr, KillAfter: call.KillAfter,
		Leftovers: cmp.Or(settings.Leftovers, p.Setup.leftovers), Group: p.Setup.noKeeper != "", Deputy: p.deputy,
		Terminal: settings.TTY, Keyboard: p.streams.keyboard, Extra: p.Plan.Extra(),
		Started: func(c *supervise.Child) { p.markStarted(&control{c.Pid, c.Signal, c.Terminal, c.Terminal}) },
	}
	if missing := p.Plan.Missing(); missing != nil && call.Path == job.Path {
		return nil, missing
	}
	job.Path, job.Args, job.Env, job.Dir = call.Path, call.Args, append([]string{}, call.Env...), call.Dir
	holdsNUL := func(text string) bool { return strings.Contains(text, "\x00") }
	if slices.ContainsFunc(slices.Concat(job.Args, job.Env, []string{job.Path, job.Dir}), holdsNUL) {
		return nil, fault.New("pass binary data on standard input", "the Launch holds a NUL character")
	}
	if job.Group {
		if err := vetForGroup(p.Setup, job.Env); err != nil {
			return nil, err
		}
	}
	if p.Network != nil {
		var err error
		if job.Joins, err = p.Network.Enter(ctx, settings.Doubted); err != nil {
			return nil, err
		}
		job.Over = func() { go p.Network.Leave() }
	}
	relay, err := plumb(ctx, job, p.Plan, p.Setup.Environ)
	if err != nil {
		return nil, err
	}
	if relay != nil {
		defer relay.Close()
	}
	endView := keepView(p, job)
	ended, err := supervise.Run(ctx, job)
	review := endView(ended)
	if ended == nil {
		return nil, diagnose.Start(&job.Spec, err)
	}
	p.review.Store(review)
	p.ended.Store(ended)
	if err == nil && ended.Interrupted {
		err = ctx.Err()
	}
	return &Exit{ExitCode: ended.Code, Signal: ended.Signal, Shielded: job.Shield > 0}, err
}
