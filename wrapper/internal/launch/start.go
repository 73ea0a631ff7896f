package launch

import (
	"cmp"
	"context"
	"io"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// NoStage is replaced by the test that walks the way without a keeper.
var NoStage = supervise.NoStage

// A Runner executes a Call in place of [RunHere]. It keeps the contract of wrapper.Runner.
type Runner func(ctx context.Context, p *Process, call Call) (*Exit, error)

// ForStart is the way of Start and Run. other is the request's Runner, or nil.
func ForStart(s Setup, req plan.Request, other Runner) Way {
	noKeeper, err := NoStage()
	var w Way
	switch {
	case s.Fake != nil:
		w, err = Way{runner: play(s.Fake)}.pretend(s), nil
	case other != nil:
		w = forRunner(s.Profile, req, noKeeper, other)
	default:
		w = supervised(s.Profile, s.Environ, req, noKeeper, true)
	}
	if len(s.Files) > 0 && w.NoDescriptors != nil {
		w.Refusal = cmp.Or(w.Refusal, w.refuse("SecretFiles"))
	}
	w.Refusal = cmp.Or(err, w.Refusal, refuseArgv0(s, req))
	return w
}

// supervised is the way with a keeper, or else that with only a process group. With pipes, some stream goes through one.
func supervised(p *profile.Profile, callers []string, req plan.Request, noKeeper string, pipes bool) Way {
	if noKeeper == "" {
		return Way{Way: plan.Way{Here: true, Refusal: supervise.CheckFilter(pipes)}}
	}
	w := withoutKeeper(p, req, way.Group, noKeeper, func(demand string) error { return needsKeeper(p.Name, demand, noKeeper) })
	w.Vet = func(env []string) error { return vetForGroup(env, callers, p.Name, noKeeper) }
	return w
}

func needsKeeper(profile, demand, noKeeper string) error {
	return fault.New("do without it in this program", "the launch under profile %s needs %s, and so a keeper, which this program cannot start: %s", profile, demand, noKeeper)
}

func forRunner(p *profile.Profile, req plan.Request, noKeeper string, other Runner) Way {
	w := withoutKeeper(p, req, way.Runner, noKeeper, func(demand string) error {
		return fault.New("leave Runner nil, or do without it", "the launch under profile %s needs %s, which another Runner cannot be trusted to honour", p.Name, demand)
	})
	w.Remote, w.runner = true, other
	return w
}

// withoutKeeper has what the two ways share that cannot count on one. Another Runner may yet hand the launch to one.
func withoutKeeper(p *profile.Profile, req plan.Request, column way.Set, noKeeper string, refuse func(string) error) Way {
	w := Way{Way: plan.Way{Here: true, NoDescriptors: refuse}, refuse: refuse, noKeeper: noKeeper}
	if noKeeper != "" {
		w.NoShield = "this program cannot start a keeper: " + noKeeper
	}
	if demand := unmet(p, column); demand != "" {
		w.Refusal = refuse(demand)
	} else if req.TTY {
		w.Refusal = refuse("a terminal")
	}
	return w
}

func play(fake Fake) Runner {
	return func(ctx context.Context, p *Process, call Call) (*Exit, error) {
		for _, secret := range p.Values.Files {
			call.SecretFiles = append(call.SecretFiles, secret.Text())
		}
		return fake.Run(ctx, call, func(keyboard io.Writer) {
			p.markStarted(&control{signal: func(syscall.Signal) error { return nil }, keyboard: keyboard})
		})
	}
}

// Run takes a plan that was made for [ForStart], and returns when the child's tree is gone. A
// Runner runs on this goroutine, where its panic belongs.
func Run(ctx context.Context, cancel context.CancelCauseFunc, r Ready, streams Streams) (*Process, error) {
	p := newProcess(ctx, cancel, r, streams.withSecret(r))
	p.run()
	return p, nil
}

// Start is [Run], but returns once the program runs, or another Runner has been called.
func Start(ctx context.Context, cancel context.CancelCauseFunc, r Ready, streams Streams) (*Process, error) {
	p := newProcess(ctx, cancel, r, streams.withSecret(r))
	if r.Way.runner != nil || r.Plan.Settings().TTY { // the child does not get the caller's files itself
		if err := p.streams.copyFiles(); err != nil {
			p.finish()
			return nil, err
		}
	}
	go p.run()
	if r.Way.Remote {
		return p, nil
	}
	select {
	case <-p.started:
	case <-p.done:
		if p.result == nil {
			return nil, p.err
		}
	}
	return p, nil
}
