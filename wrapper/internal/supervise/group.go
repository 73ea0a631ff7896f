package supervise

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// runGroup supervises without a keeper. It reaches the child's process group, and no further.
func runGroup(ctx context.Context, job *Job) (*Exit, error) {
	if job.Prepare != nil || job.Shield > 0 || len(job.KeepFD) > 0 || len(job.Ignore) > 0 {
		return nil, fault.New("leave out shield, keep_fd, ignore_signal, the systemd runner and the systemd profile",
			"this program can supervise a child only in a plain way: %s", NoKeeper())
	}
	//hermex:allow the job is what the helper decided
	cmd := exec.CommandContext(ctx, job.Path)
	cmd.Args, cmd.Env, cmd.Dir = job.Args, job.Env, job.Dir
	cmd.Stdout, cmd.Stderr = job.Stdout, job.Stderr
	cmd.WaitDelay = max(job.KillAfter, time.Millisecond)
	CloseLeaks(cmd)
	signal := isolate(cmd, job.Signals == nil)
	var interrupted atomic.Bool
	cmd.Cancel = func() error {
		interrupted.Store(true)
		signal(syscall.SIGTERM)
		return nil
	}
	stdin, feeder, err := feed(job.Stdin)
	if err != nil {
		return nil, err
	}
	if stdin != nil {
		cmd.Stdin = stdin
	}
	err = cmd.Start()
	if feeder != nil {
		stdin.Close()
	}
	if err != nil {
		_ = feeder.stop()
		return nil, &child.Failure{Step: child.Exec, Err: fault.Cause(err)}
	}
	stop := job.Signals.passTo(signal)
	err = cmd.Wait()
	stop()
	if job.Signals == nil {
		signal(syscall.SIGKILL)
	}
	var status *exec.ExitError
	if errors.As(err, &status) || errors.Is(err, exec.ErrWaitDelay) || interrupted.Load() {
		err = nil
	}
	err = cmp.Or(err, feeder.stop())
	if cmd.ProcessState == nil {
		return nil, err
	}
	exit := exitOf(cmd.ProcessState.Sys().(syscall.WaitStatus))
	exit.Interrupted = interrupted.Load()
	return &exit, err
}

// CloseLeaks keeps this process's inheritable descriptors from cmd's child, without changing
// them here: a nil entry in ExtraFiles closes that number.
func CloseLeaks(cmd *exec.Cmd) {
	highest := 2
	for _, fd := range descriptors.Leaking() {
		highest = max(highest, fd)
	}
	if missing := highest - 2 - len(cmd.ExtraFiles); missing > 0 {
		cmd.ExtraFiles = slices.Concat(cmd.ExtraFiles, make([]*os.File, missing))
	}
}
