package wrapper

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/capture"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

const (
	defaultOutputLimit = 1 << 20
	defaultKillAfter   = 5 * time.Second
)

// Why a launch's context ends, if it is not the caller's own.
var (
	errTimedOut = errors.New("timed out")
	errStopped  = errors.New("stopped")
)

// Run is [Wrapper.Start] and [Process.Wait].
func (w *Wrapper) Run(ctx context.Context, req Request) (*Result, error) {
	p, err := w.prepare(ctx, req)
	if err != nil {
		return nil, fault.Public(err)
	}
	p.run() // on this goroutine, where a Runner's panic belongs
	return p.Wait()
}

// Start starts a child with all that the profile demands, and returns once the program runs.
// When the time-out passes or ctx ends, its whole tree gets TERM, and KILL after kill_after. This
// process's other children are never touched.
//
// The whole tree is in reach on Linux, through a small process that comes from this same executable.
// In a setuid program, in a shared library and on macOS, only the child's process group is.
//
// With another Runner, Start returns when that has been called, and its failure comes from Wait.
func (w *Wrapper) Start(ctx context.Context, req Request) (*Process, error) {
	p, err := w.prepare(ctx, req)
	if err != nil {
		return nil, fault.Public(err)
	}
	if err := p.copyFiles(); err != nil {
		p.finish()
		return nil, fault.Public(err)
	}
	go p.run()
	if p.plan.way == way.Runner {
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

func (w *Wrapper) prepare(ctx context.Context, req Request) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	plan, err := w.plan(order{req: req})
	if err != nil {
		return nil, err
	}
	return plan.newProcess(ctx)
}

// newProcess starts the time-out, and acquires what the plan needs.
func (p *plan) newProcess(ctx context.Context) (*Process, error) {
	limit := cmp.Or(p.req.OutputLimit, defaultOutputLimit)
	process := &Process{
		plan: p, began: time.Now(), stdout: capture.New(limit), stderr: capture.New(limit),
		started: make(chan struct{}), done: make(chan struct{}),
	}
	process.ctx, process.cancel = context.WithCancelCause(ctx)
	process.stopTimer = func() {}
	if p.timeout > 0 {
		process.ctx, process.stopTimer = context.WithTimeoutCause(process.ctx, p.timeout, errTimedOut)
	}
	var err error
	if process.held, err = p.acquire(process.ctx); err != nil {
		process.stopTimer()
		process.cancel(nil)
		return nil, err
	}
	return process, nil
}

// copyFiles lets Start's caller close its files, also where the child does not get them itself.
func (p *Process) copyFiles() (err error) {
	req := &p.plan.req
	if p.plan.fake == nil && p.plan.way != way.Runner && !req.TTY {
		return nil
	}
	copies := map[*os.File]*os.File{}
	own := func(f *os.File) *os.File {
		if copies[f] == nil && err == nil {
			second, failure := duplicate(f)
			if copies[f] = second; failure != nil {
				err = fault.New("give a file that is open", "cannot use a stream of the request: %v", fault.Cause(failure))
				return nil
			}
			p.held.undo = append(p.held.undo, func() error { second.Close(); return nil })
		}
		return copies[f]
	}
	if f, ok := req.Stdin.(*os.File); ok {
		req.Stdin = own(f)
	}
	for _, stream := range []*io.Writer{&req.Stdout, &req.Stderr} {
		if f, ok := (*stream).(*os.File); ok {
			*stream = own(f)
		}
	}
	return err
}

// run hands the launch to its Runner, and lets go of everything afterwards.
func (p *Process) run() {
	p.err = fault.New("return an Exit or an error", "the Runner returned neither")
	defer p.finish() // also if a Runner ends the goroutine, as a test's Fatal does
	var runner Runner = Local{}
	switch {
	case p.plan.fake != nil:
		runner = p.plan.fake
		p.plan.announce()
	case p.plan.way == way.Runner:
		runner = p.plan.req.Runner
		p.plan.announce()
	}
	exit, err := p.runRedacted(runner, p.launch())
	if exit == nil {
		p.err = cmp.Or(err, p.err)
		return
	}
	p.result = &Result{Exit: *exit, program: p.plan.programName()}
	cause := context.Cause(p.ctx)
	interrupted := err != nil && errors.Is(err, p.ctx.Err())
	if ended := p.ended.Load(); ended != nil { // Local knows, even if it has another error to report
		p.result.Ended, interrupted = ended.Ended, interrupted || ended.Interrupted
		if ended.CutOff {
			p.plan.report(fault.New("send its output to a file, or use leftovers wait", "what the child left running still has the child's output, and will get SIGPIPE if it writes there"))
		}
	}
	if p.result.TimedOut = interrupted && cause == errTimedOut; (cause == errTimedOut || cause == errStopped) && errors.Is(err, p.ctx.Err()) {
		err = nil
	}
	p.err = err
}

func (p *Process) runRedacted(runner Runner, l *Launch) (exit *Exit, err error) {
	var filters []*filtered
	if p.plan.profile.Redact {
		filters, err = p.plan.redactOutput(l, p.held.secret)
	}
	if err == nil {
		exit, err = runner.Run(p.ctx, l)
	}
	if errors.Is(err, supervise.ErrAbandoned) {
		return exit, err
	}
	for _, f := range filters {
		if failure := f.Finish(); failure != nil && err == nil {
			err = supervise.OutputFailure(failure)
		}
	}
	if slices.ContainsFunc(filters, (*filtered).damaged) {
		p.plan.report(fault.New("have the child write an archive or a dump to a file itself, or do without redact", "a secret was redacted in binary output, which is now damaged"))
	}
	return exit, err
}

func (p *Process) finish() {
	defer close(p.done)
	p.stopTimer()
	p.cancel(nil)
	p.stdout.End()
	p.stderr.End()
	p.err = fault.Public(cmp.Or(p.err, p.held.release()))
	if r := p.result; r != nil {
		r.Stdout, r.StdoutCut = p.stdout.Bytes()
		r.Stderr, r.StderrCut = p.stderr.Bytes()
		p.plan.logExit(r, time.Since(p.began))
	}
}

func (p *Process) launch() *Launch {
	plan := p.plan
	l := &Launch{
		Path: plan.Path, Args: plan.Args, Env: plan.Env, Dir: plan.Dir, Stdin: plan.req.Stdin, Stdout: plan.req.Stdout, Stderr: plan.req.Stderr,
		KillAfter: cmp.Or(plan.profile.KillAfter, defaultKillAfter), process: p,
	}
	if p.held.secret != nil && !p.held.given {
		l.Stdin = &secretReader{secret: *p.held.secret}
	}
	if l.Stdout == nil {
		l.Stdout = p.stdout
	}
	if l.Stderr == nil && plan.req.TTY {
		l.Stderr = l.Stdout
	} else if l.Stderr == nil {
		l.Stderr = p.stderr
	}
	return l
}

func (p *plan) programName() string { return filepath.Base(p.Args[0]) }
