package wrapper

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
)

// Run is [Wrapper.Start] and [Process.Wait]. Captured output past the request's OutputLimit is
// cut, and the Result counts what is missing. For output that is data, use [Wrapper.Output].
func (w *Wrapper) Run(ctx context.Context, req Request) (*Result, error) {
	p, err := w.supervise(ctx, req, launch.Run)
	if err != nil {
		return nil, err
	}
	return p.Wait()
}

// Output is [Wrapper.Run] for a program's whole standard output, which has no limit unless the request
// sets one. The error is that of Run, or else of [Result.Err]. It is [ErrOutputCut] past that limit, and
// where the child has left a program running that could still write. Binary output that redact has changed is an error too.
func (w *Wrapper) Output(ctx context.Context, req Request) ([]byte, error) {
	if req.Stdout != nil {
		return nil, fault.Public(fault.OfRequest(fault.New("leave it nil, or use Run", "Output returns the standard output, and the request has a Stdout")))
	}
	var whole bytes.Buffer
	if req.OutputLimit == 0 {
		req.Stdout = &whole
	}
	result, err := w.Run(ctx, req)
	if result == nil {
		return nil, err
	}
	if err = cmp.Or(err, result.Err(), fault.Public(result.flaw)); result.StdoutCut > 0 {
		cut := fault.New("raise OutputLimit, or leave it at zero", "%s: its output is %d bytes over the limit", result.program, result.StdoutCut)
		return nil, cmp.Or(err, fault.Public(cut.Because(ErrOutputCut)))
	}
	if req.Stdout == nil {
		return result.Stdout, err
	}
	return whole.Bytes(), err
}

// Start starts a child with all that the profile demands, and returns once the program runs.
// When the time-out passes or ctx ends, its whole tree gets TERM, and KILL after kill_after. This
// process's other children are never touched. The child has a session of its own, and its tree dies with this process.
//
// The whole tree is in reach on Linux, through a keeper that comes from this same executable. That is run again
// for a moment, and taken over before package os is initialised, so neither main runs nor the init of a package that depends on os.
// With setuid or file capabilities, in a plug-in or a C library, without /proc and on macOS, only the child's process group is in reach.
// A shield that is only "auto" then stays down, and a terminal and the variables of a systemd service are refused.
//
// With another Runner, Start returns when that has been called, and its failure comes from Wait.
func (w *Wrapper) Start(ctx context.Context, req Request) (*Process, error) {
	return w.supervise(ctx, req, launch.Start)
}

func (w *Wrapper) supervise(ctx context.Context, req Request, start func(launch.Ready, launch.Streams) (*launch.Process, error)) (*Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	_, ready, err := prepare(ctx, launch.ForStart(w.setup(req), otherRunner(req.Runner)))
	var process *launch.Process
	if err == nil {
		process, err = start(ready, launch.Streams{Stdin: req.Stdin, Stdout: req.Stdout, Stderr: req.Stderr, Limit: req.OutputLimit})
	}
	if err != nil {
		return nil, fault.Public(err)
	}
	return &Process{process: process, program: filepath.Base(ready.Plan.Spec().Args[0])}, nil
}
