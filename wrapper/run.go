package wrapper

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/capture"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/scratch"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

const (
	defaultOutputLimit = 1 << 20
	defaultKillAfter   = 5 * time.Second
)

var errTimedOut = errors.New("timed out")

// Run starts a child, with all that the profile demands, and returns when its whole tree is gone.
// When the child exits, times out or ctx ends, what is left gets TERM, and KILL after kill_after.
// The child has no terminal. This process's other children are never touched.
//
// A status other than 0 and a time-out are not errors: see [Result.Err]. If ctx ends first, the
// error is its own. The Result is nil if nothing started, and else holds the output so far.
//
// The whole tree is in reach on Linux, through a small process that is this same executable.
// Elsewhere, in a setuid program and in a shared library, only the child's process group is.
func (w *Wrapper) Run(ctx context.Context, req Request) (*Result, error) {
	return w.run(ctx, &req, false)
}

// run is Run. With standIn this process takes the child's place for signals and the terminal.
func (w *Wrapper) run(ctx context.Context, req *Request, standIn bool) (result *Result, err error) {
	if err := cmp.Or(ctx.Err(), w.checkRequest(req)); err != nil {
		return nil, err
	}
	secret, release, err := w.secret(req)
	if err != nil {
		return nil, err
	}
	defer release()
	if w.profile.Inhibit != "" {
		lock, err := w.inhibit(ctx, req)
		if err != nil {
			return nil, err
		}
		defer lock.Close()
	}

	l := &Launch{wrapper: w, Stdin: req.Stdin, KillAfter: cmp.Or(w.profile.KillAfter, defaultKillAfter)}
	if standIn {
		l.signals = supervise.Catch() // from here on there is something to clean up
	}
	s := setting{supervised: true}
	if w.profile.Home != "" {
		if s.scratch, err = scratch.New(w.tempDir()); err != nil {
			return nil, err
		}
		defer func() { err = cmp.Or(err, s.scratch.Remove()) }()
	}
	if l.plan, err = w.plan(req, s); err != nil {
		return nil, err
	}
	if !req.runsLocally() && len(l.plan.KeepFD) > 0 {
		return nil, w.needsLocal("socket activation")
	}
	if secret != nil {
		if err := secret.check(l.plan.Args, req.Env); err != nil {
			return nil, err
		}
		l.Stdin = &secretReader{secret: *secret}
	}
	if l.Stdin == nil && standIn {
		l.Stdin = os.Stdin
	}
	w.announce(l.plan)
	return w.supervise(ctx, req, l)
}

func (w *Wrapper) checkRequest(req *Request) error {
	if req.Timeout < 0 || req.OutputLimit < 0 {
		return fault.New("leave it at zero for the default", "the request's Timeout or OutputLimit is negative")
	}
	if key := w.needsOwnRunner(); key != "" && !req.runsLocally() {
		return w.needsLocal(key)
	}
	return nil
}

func (req *Request) runsLocally() bool {
	_, local := req.Runner.(Local)
	return local || req.Runner == nil
}

func (w *Wrapper) needsLocal(demand string) error {
	return fault.New("leave Runner nil, or take it out of the profile",
		"profile %s asks for %s, which another Runner cannot be trusted to honour", w.profile.Name, demand)
}

func (w *Wrapper) inhibit(ctx context.Context, req *Request) (io.Closer, error) {
	// A launch that is going to be refused takes no lock.
	p, err := w.plan(req, setting{supervised: true})
	if err != nil {
		return nil, err
	}
	return systemd.Inhibit(ctx, w.profile.Inhibit, "running "+filepath.Base(p.Path))
}

func (w *Wrapper) tempDir() string {
	name := "TMPDIR"
	if runtime.GOOS == "windows" {
		name = "TEMP"
	}
	if dir := getenv(w.callerEnviron(), name); filepath.IsAbs(dir) {
		return dir
	}
	if dir := os.TempDir(); filepath.IsAbs(dir) {
		return dir
	}
	return "/tmp"
}

// supervise hands a launch to the runner, under the time-out, and gathers the result.
func (w *Wrapper) supervise(ctx context.Context, req *Request, l *Launch) (*Result, error) {
	l.Path, l.Args, l.Env, l.Dir = l.plan.Path, l.plan.Args, l.plan.Env, l.plan.Dir
	limit := cmp.Or(req.OutputLimit, defaultOutputLimit)
	stdout, stderr := capture.New(limit), capture.New(limit)
	if l.Stdout = req.Stdout; l.Stdout == nil {
		l.Stdout = stdout
	}
	if l.Stderr = req.Stderr; l.Stderr == nil {
		l.Stderr = stderr
	}
	if timeout := w.timeout(req); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, errTimedOut)
		defer cancel()
	}
	runner := req.Runner
	if runner == nil {
		runner = Local{}
	}

	exit, err := runner.Run(ctx, l)
	if exit == nil {
		if err == nil {
			err = fault.New("return an Exit or an error", "the Runner returned neither")
		}
		return nil, err
	}
	result := &Result{Exit: *exit}
	result.Stdout, result.StdoutCut = stdout.Bytes()
	result.Stderr, result.StderrCut = stderr.Bytes()
	if err != nil && errors.Is(err, ctx.Err()) && errors.Is(context.Cause(ctx), errTimedOut) {
		result.TimedOut, err = true, nil
	}
	return result, err
}
