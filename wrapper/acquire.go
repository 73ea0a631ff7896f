package wrapper

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// holdings are what a launch has acquired.
type holdings struct {
	secret  *Secret           // for standard input; the launch's own copy
	given   bool              // it is this process's standard input by now
	standIn *supervise.Deputy // this process's signals
	undo    []func() error
}

// acquire takes all that a plan needs before its child can start, or nothing. ctx ends the waiting.
func (p *plan) acquire(ctx context.Context) (*holdings, error) {
	h := &holdings{}
	// Until signals are caught, one simply ends this process. So what would outlive it comes after them.
	for _, step := range [...]struct {
		awaited string
		take    func(*plan, context.Context, *holdings) error
	}{
		{"", (*plan).takeSupply},
		{"the secret for standard input", (*plan).takeSecret},
		{"the proxy", (*plan).takeProxy},
		{"logind", (*plan).takeLock},
		{"", (*plan).takeSignals},
		{"", (*plan).takeScratch},
		{"", (*plan).makeCache},
	} {
		if err := step.take(p, ctx, h); err != nil {
			_ = h.release() // the first error says more
			return nil, timedOutWaiting(ctx, err, step.awaited)
		}
	}
	return h, nil
}

func timedOutWaiting(ctx context.Context, err error, awaited string) error {
	if awaited == "" || !errors.Is(err, context.DeadlineExceeded) || !errors.Is(context.Cause(ctx), errTimedOut) {
		return err
	}
	return fault.New("see why it does not come, or give a longer timeout", "timed out while waiting for %s, so nothing was started", awaited).
		WithStatus(fault.TimedOut).Because(context.DeadlineExceeded)
}

// release lets go of it all, last first.
func (h *holdings) release() (err error) {
	for _, undo := range slices.Backward(h.undo) {
		err = cmp.Or(err, undo())
	}
	return err
}

// takeSupply fetches the env files and the secrets, and leaves a plan that has them.
func (p *plan) takeSupply(ctx context.Context, h *holdings) error {
	if !p.fetches() || !p.here() {
		return nil
	}
	if err := p.newFetcher(ctx, false).fetchAll(); err != nil {
		return err
	}
	paths := map[string]string{}
	for _, name := range p.secretNames() {
		if p.profile.Secrets[name].AsFile {
			path, err := p.publish(name, h)
			if paths[name] = path; err != nil {
				return p.aboutSecret(name, err)
			}
		}
	}
	if p.supply.paths = paths; len(paths) == 0 {
		return nil
	}
	return p.replan()
}

func (p *plan) takeSecret(ctx context.Context, h *holdings) (err error) {
	switch {
	case p.req.Secret != nil:
		h.secret = p.req.Secret.clone() // so that the caller may wipe it once Start returns
	case p.input.file != "":
		if h.secret, err = readSecret(ctx, p.input.file, unreadableSecret(p.input.label)); err != nil {
			return err
		}
	default:
		return nil
	}
	secret := h.secret
	h.undo = append(h.undo, func() error { secret.Wipe(); return nil })
	return h.secret.check(p.Args, p.req.Env)
}

func (p *plan) takeLock(ctx context.Context, h *holdings) error {
	if p.profile.Inhibit == "" || !p.here() {
		return nil
	}
	lock, err := manager.Inhibit(ctx, p.profile.Inhibit, "running "+filepath.Base(p.Path))
	if err == nil {
		h.undo = append(h.undo, func() error { _ = lock.Close(); return nil })
	}
	return err
}

func (p *plan) takeSignals(_ context.Context, h *holdings) (err error) {
	if p.purpose == toExec && p.way != way.InPlace {
		h.standIn, err = supervise.Catch(func(name string) string { return getenv(p.environ, name) })
	}
	return err
}

func (p *plan) takeScratch(_ context.Context, h *holdings) error {
	if p.scratch == "" {
		return nil
	}
	err := p.scratch.Make()
	if err == nil {
		h.undo = append(h.undo, p.scratch.Remove)
	}
	return err
}
