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
func ForStart(o Order, other Runner) Order {
	if o.Fake != nil {
		o.Way, o.runner = plan.Way{Here: true}, play(o.Fake)
		return withoutExec(o)
	}
	noKeeper, err := NoStage()
	if other == nil {
		o = supervised(o, noKeeper)
	} else { // it may yet hand the launch to a keeper
		o = withoutKeeper(o, way.Runner, noKeeper, func(demand string) error {
			return fault.New("leave Runner nil, or do without it", "the launch under profile %s needs %s, which another Runner cannot be trusted to honour", o.Profile.Name, demand)
		})
		o.Way.Remote, o.runner = true, other
	}
	o.refuse(err)
	return withoutExec(o)
}

// supervised is the way with a keeper, or else that with only a process group.
func supervised(o Order, noKeeper string) Order {
	if noKeeper == "" {
		usesPipes := !o.deputy || o.Profile.Redact
		o.Way = plan.Way{Here: true, Refusal: supervise.CheckFilter(usesPipes)}
		return o
	}
	o.noKeeper = noKeeper
	group := withoutKeeper(o, way.Group, noKeeper, func(demand string) error { return needsKeeper(o, demand) })
	group.Way.Vet = func(env []string) error { return vetForGroup(o, env) }
	return group
}

func needsKeeper(o Order, demand string) error {
	return fault.New("do without it in this program", "the launch under profile %s needs %s, and so a keeper, which this program cannot start: %s", o.Profile.Name, demand, o.noKeeper)
}

// withoutKeeper has what the two ways share that cannot count on one. lacks words a refusal.
func withoutKeeper(o Order, column way.Set, noKeeper string, lacks func(demand string) error) Order {
	o.Way = plan.Way{Here: true, NoDescriptors: lacks}
	if o.noKeeper = noKeeper; noKeeper != "" {
		o.Way.NoShield = "this program cannot start a keeper: " + noKeeper
	}
	switch demand := unmet(o.Profile, column); {
	case demand != "":
		o.refuse(lacks(demand))
	case o.TTY:
		o.refuse(lacks("a terminal"))
	case len(o.Files) > 0:
		o.refuse(lacks("SecretFiles"))
	}
	return o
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
	p := newProcess(r, streams.withSecret(r))
	p.run()
	return p, nil
}

// Start is [Run], but returns once the program runs, or another Runner has been called.
func Start(r Ready, streams Streams) (*Process, error) {
	p := newProcess(r, streams.withSecret(r))
	if r.Order.runner != nil || r.Plan.Settings().TTY { // the child does not get the caller's files itself
		if err := p.streams.copyFiles(); err != nil {
			p.finish()
			return nil, err
		}
	}
	go p.run()
	if r.Order.Way.Remote {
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
