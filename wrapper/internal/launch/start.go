package launch

import (
	"context"
	"io"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// NoStage is replaced by the test that walks the way without a keeper.
var NoStage = supervise.NoStage

// A Runner executes a Call in place of [RunHere]. It keeps the contract of wrapper.Runner.
type Runner func(ctx context.Context, p *Process, call Call) (*Exit, error)

// ForStart is the way of Start and Run. other is the request's Runner, or nil.
func ForStart(s Setup, other Runner) Setup {
	if s.Fake != nil {
		s.Way, s.runner = plan.Way{Here: true}, play(s.Fake)
		return withoutExec(s)
	}
	noKeeper, err := NoStage()
	if other == nil {
		s = supervised(s, noKeeper)
	} else { // it may yet hand the launch to a keeper
		s = withoutKeeper(s, way.Runner, noKeeper, func(demand string) error {
			return fault.New("leave Runner nil, or do without it", "the launch under profile %s needs %s, which another Runner cannot be trusted to honour", s.Profile.Name, demand)
		})
		s.Way.Remote, s.runner = true, other
	}
	s.refuse(err)
	return withoutExec(s)
}

// supervised is the way with a keeper, or else that with only a process group.
func supervised(s Setup, noKeeper string) Setup {
	if noKeeper == "" {
		usesPipes := !s.deputy || s.Profile.Redact
		s.Way = plan.Way{Here: true, Refusal: supervise.CheckFilter(usesPipes)}
		return s
	}
	s.noKeeper = noKeeper
	group := withoutKeeper(s, way.Group, noKeeper, func(demand string) error { return needsKeeper(s, demand) })
	group.Way.Vet = func(p *plan.Plan) error { return vetForGroup(s, p.Spec().Env) }
	return group
}

func needsKeeper(s Setup, demand string) error {
	return fault.New("do without it in this program", "the launch under profile %s needs %s, and so a keeper, which this program cannot start: %s", s.Profile.Name, demand, s.noKeeper)
}

// withoutKeeper has what the two ways share that cannot count on one. lacks words a refusal.
func withoutKeeper(s Setup, column way.Set, noKeeper string, lacks func(demand string) error) Setup {
	s.Way = plan.Way{Here: true, NoDescriptors: lacks}
	if s.noKeeper = noKeeper; noKeeper != "" {
		s.Way.NoShield = "this program cannot start a keeper: " + noKeeper
	}
	switch demand := unmet(s.Profile, column); {
	case demand != "":
		s.refuse(lacks(demand))
	case s.TTY:
		s.refuse(lacks("a terminal"))
	case len(s.Files) > 0:
		s.refuse(lacks("SecretFiles"))
	}
	return s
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
func Run(r Ready, streams Streams) (*Process, error) {
	p, err := newProcess(r, streams.withSecret(r))
	if err == nil {
		p.run()
	}
	return p, err
}

// Start is [Run], but returns once the program runs, or another Runner has been called.
func Start(r Ready, streams Streams) (*Process, error) {
	p, err := newProcess(r, streams.withSecret(r))
	if err != nil {
		return nil, err
	}
	if r.Setup.runner != nil || r.Plan.Settings().TTY { // the child does not get the caller's files itself
		if err := p.streams.copyFiles(); err != nil {
			p.finish()
			return nil, err
		}
	}
	go p.run()
	if r.Setup.Way.Remote {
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
