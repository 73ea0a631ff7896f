//go:build unix

package supervise

import (
	"context"
	"os"
	"os/exec"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A holder is a process group. A deputy shares its own with the child, and so reaches the child alone.
type holder struct {
	child *os.Process
	own   bool
}

func startHeld(_ context.Context, job *Job, s *streams) (*holder, error) {
	//hermex:allow the job is what the helper decided
	cmd := &exec.Cmd{Path: job.Path, Args: job.Args, Env: job.Env, Dir: job.Dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: job.Deputy == nil}
	s.attach(cmd)
	osfile.CloseLeaks(cmd)
	if err := cmd.Start(); err != nil {
		return nil, &child.Failure{Step: child.Exec, Err: fault.Cause(err)}
	}
	return &holder{cmd.Process, job.Deputy == nil}, nil
}

// attach leaves a nil file out, since os/exec would not take it for the null device.
func (s *streams) attach(cmd *exec.Cmd) {
	if s.files[0] != nil {
		cmd.Stdin = s.files[0]
	}
	if s.files[1] != nil {
		cmd.Stdout = s.files[1]
	}
	if s.files[2] != nil {
		cmd.Stderr = s.files[2]
	}
}

// forward takes INT and QUIT to come from the terminal, which sends them to the child too.
func (h *holder) forward(signal syscall.Signal) {
	if signal != syscall.SIGINT && signal != syscall.SIGQUIT {
		h.signal(signal)
	}
}

func (h *holder) signal(signal syscall.Signal) {
	if h.own {
		_ = syscall.Kill(-h.child.Pid, signal) // it may be gone
	} else {
		_ = h.child.Signal(signal)
	}
}

// empty is asked once the child has exited.
func (h *holder) empty() bool { return !h.own || syscall.Kill(-h.child.Pid, 0) != nil }

func (*holder) exitOf(status syscall.WaitStatus) Exit { return exitOf(status) }

func (*holder) members() []member { return nil }
func (*holder) release()          {}
func (*holder) close()            {}
