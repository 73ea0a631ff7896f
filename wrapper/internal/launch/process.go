package launch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/capture"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

const defaultOutputLimit = 1 << 20

// A Call has the fields of wrapper.Launch.
type Call struct {
	Path           string
	Args, Env      []string
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	KillAfter      time.Duration

	SecretFiles []string // for a fake alone
}

// An Exit has the fields of wrapper.Exit.
type Exit struct {
	ExitCode int
	Signal   syscall.Signal
	Shielded bool
}

// A Result has the fields of wrapper.Result.
type Result struct {
	Exit
	TimedOut             bool
	Stdout, Stderr       []byte
	StdoutCut, StderrCut int64
	Ended                []string
	PathWarnings         fault.Warnings
	Refused              []string
	NetworkWarnings      fault.Warnings

	Complaint string // the last lines of Stderr, if the child has failed
	Flaw      error  // why standard output is not what the child's tree meant to write, or nil
}

// A Process is a supervised launch. wrapper.Process describes what its methods do.
type Process struct {
	Ready
	Stdout, Stderr *capture.Buffer

	streams    Streams
	deputy     *supervise.Deputy // this process's signals, or nil
	removeHome func() error

	control atomic.Pointer[control]
	ended   atomic.Pointer[supervise.Exit] // if the child ran here
	review  atomic.Pointer[review]         // likewise

	startOnce     sync.Once
	started, done chan struct{}
	result        *Result // these two are read after done
	err           error
}

// A control reaches a child that runs.
type control struct {
	pid      int
	signal   func(syscall.Signal) error
	keyboard io.Writer
	terminal *os.File // nil for a fake
}

// newProcess makes the homes. A Process that it returns has to be run or finished.
func newProcess(r Ready, streams Streams) (p *Process, err error) {
	limit := cmp.Or(streams.Limit, defaultOutputLimit)
	p = &Process{Ready: r, Stdout: capture.New(limit), Stderr: capture.New(limit), streams: streams, started: make(chan struct{}), done: make(chan struct{})}
	if p.removeHome, err = r.Plan.Settings().Homes.Make(); err != nil {
		_ = r.Release() // the first error says more
		return nil, err
	}
	return p, nil
}

func (p *Process) markStarted(c *control) {
	p.control.Store(c)
	p.startOnce.Do(func() { close(p.started) })
}

// run hands the launch to its Runner, and lets go of everything afterwards.
func (p *Process) run() {
	defer p.finish() // also if a Runner ends the goroutine, as a test's Fatal does
	p.err = fault.New("return an Exit or an error", "the Runner returned neither")
	exit, flaw, err := p.runRedacted(p.call())
	if exit == nil {
		p.err = cmp.Or(err, p.err)
		return
	}
	p.result = &Result{Exit: *exit, Flaw: flaw}
	cause := context.Cause(p.Context)
	interrupted := err != nil && errors.Is(err, p.Context.Err())
	defer p.leaveNetwork()
	if ended := p.ended.Load(); ended != nil { // it knows, even if there is another error to report
		p.result.PathWarnings = p.review.Load().warnings
		p.result.Ended, interrupted = ended.Ended, interrupted || ended.Interrupted
		if ended.Unfinished {
			p.result.Flaw = fault.New("use leftovers wait, or send that program's output elsewhere", "what the child left running had not closed the output").Because(capture.ErrCut)
		}
		if ended.CutOff {
			p.Log.of(p.Plan).Warn(fault.New("send its output to a file, or use leftovers wait", "what the child left running still has the child's output, and will get SIGPIPE if it writes there"))
		}
	}
	if p.result.TimedOut = interrupted && cause == fault.ErrTimedOut; (cause == fault.ErrTimedOut || cause == errStopped) && errors.Is(err, p.Context.Err()) {
		err = nil
	}
	p.err = err
}

func (p *Process) leaveNetwork() {
	if p.Network == nil {
		return
	}
	if p.deputy != nil { // a slow host can hold it up
		defer time.AfterFunc(3*time.Second, func() {
			p.Log.of(p.Plan).Warn(fault.New("a signal ends the wait, and loses the rest", "the child has ended, and hermex waits for a slow host to take what it has sent"))
			p.deputy.StopForwarding()
		}).Stop()
	}
	p.Network.Leave()
	p.result.Refused, p.result.NetworkWarnings = p.NetworkReport()
	for _, warning := range p.result.NetworkWarnings {
		p.Log.of(p.Plan).Warn(warning)
	}
}

// NetworkReport is how those two fields of the Result stand so far.
func (p *Process) NetworkReport() (refused []string, warnings fault.Warnings) {
	if p.Network != nil {
		refused, warnings = p.Network.Report()
	}
	for i, warning := range warnings {
		warnings[i] = p.Log.scrub(warning)
	}
	return p.Log.scrubAll(refused), warnings
}

func (p *Process) call() Call {
	spec, settings, s := p.Plan.Spec(), p.Plan.Settings(), p.streams
	c := Call{Path: spec.Path, Args: spec.Args, Env: spec.Env, Dir: spec.Dir, Stdin: s.Stdin, Stdout: s.Stdout, Stderr: s.Stderr, KillAfter: settings.KillAfter}
	if c.Stdout == nil {
		c.Stdout = p.Stdout
	}
	if c.Stderr == nil && settings.TTY {
		c.Stderr = c.Stdout
	} else if c.Stderr == nil {
		c.Stderr = p.Stderr
	}
	return c
}

func (p *Process) runRedacted(call Call) (exit *Exit, flaw, err error) {
	var filters []*filtered
	if p.Plan.Settings().Redact {
		filters, err = redactOutput(&call, p.Values, p.Setup.Environ)
	}
	runner := p.Setup.runner
	if runner == nil {
		runner = RunHere
	}
	if err == nil {
		announce(p.Ready)
		p.recordStart()
		release := p.Log.holdBack()
		exit, err = runner(p.Context, p, call)
		release()
	}
	if errors.Is(err, supervise.ErrAbandoned) {
		return exit, nil, err
	}
	for _, f := range filters {
		if failure := f.Finish(); failure != nil && err == nil {
			err = supervise.OutputFailure(failure)
		}
	}
	if summary := summarize(filters); summary != nil {
		p.Log.of(p.Plan).Warn(summary)
	}
	if i := slices.IndexFunc(filters, (*filtered).damaged); i >= 0 {
		damage := fault.New("have the child write an archive or a dump to a file itself, or do without redact", "a secret was redacted in binary output, which is now damaged")
		if p.Log.of(p.Plan).Warn(damage); i == 0 {
			flaw = damage
		}
	}
	return exit, flaw, err
}

func (p *Process) finish() {
	defer close(p.done)
	p.Stdout.End()
	p.Stderr.End()
	for _, f := range p.streams.copies {
		f.Close()
	}
	r := p.result
	if r != nil {
		r.Stdout, r.StdoutCut = p.Stdout.Bytes()
		r.Stderr, r.StderrCut = p.Stderr.Bytes()
		if (r.TimedOut || r.ExitCode != 0) && len(r.Stderr) > 0 {
			r.Complaint = lastLines(p.Log.Scrub(p.Stderr.Tail(complaintSize)))
		}
	}
	if p.Record != nil {
		p.recordEnd()
	}
	if p.err = fault.Public(cmp.Or(p.err, p.removeHome(), p.Release())); r != nil {
		p.Log.exit(p.Plan, r, time.Since(p.Began))
	}
}

// Wait returns when the child's tree is gone and its output is written.
func (p *Process) Wait() (*Result, error) {
	<-p.done
	return p.result, p.err
}

// Done is closed when Wait would return at once.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop ends the tree.
func (p *Process) Stop() { p.Cancel(errStopped) }

// Pid is 0 for another Runner's child.
func (p *Process) Pid() int { return cmp.Or(p.control.Load(), new(control)).pid }

// Signal reaches the child alone.
func (p *Process) Signal(signal syscall.Signal) error {
	select {
	case <-p.done:
		return os.ErrProcessDone
	default:
	}
	if c := p.control.Load(); c != nil {
		return c.signal(signal)
	}
	return fault.New("use Stop", "the child is another Runner's, so no signal can reach it").Because(errors.ErrUnsupported)
}

// Type types on the child's terminal.
func (p *Process) Type(keys []byte) (n int, err error) {
	err = p.onTerminal(func(c *control) (err error) {
		n, err = c.keyboard.Write(keys)
		return err
	})
	return n, err
}

// Resize changes the size of that terminal.
func (p *Process) Resize(rows, columns uint16) error {
	return p.onTerminal(func(c *control) error {
		if c.terminal == nil {
			return nil
		}
		return supervise.Resize(c.terminal, rows, columns)
	})
}

func (p *Process) onTerminal(use func(*control) error) error {
	switch c := p.control.Load(); {
	case !p.Plan.Settings().TTY:
		return fault.New("set Request.TTY, or write to a pipe in Request.Stdin", "the child has no terminal")
	case c == nil || use(c) != nil: // it fails only once it is closed
		return os.ErrProcessDone
	}
	return nil
}
