//go:build unix

package supervise

import (
	"os"
	"os/exec"
	"syscall"
)

// A holder is a process group. A stand-in shares its own with the child, and so reaches the child alone.
type holder struct {
	child *os.Process
	own   bool
}

func startHeld(cmd *exec.Cmd, job *Job) (*holder, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: job.StandIn == nil}
	err := cmd.Start()
	return &holder{cmd.Process, job.StandIn == nil}, err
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

func (*holder) members() []member { return nil }
func (*holder) release()          {}
func (*holder) close()            {}
