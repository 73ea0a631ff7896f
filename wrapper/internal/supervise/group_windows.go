package supervise

import (
	"os"
	"os/exec"
	"syscall"
)

// A holder reaches the child alone.
type holder struct{ child *os.Process }

func startHeld(cmd *exec.Cmd, _ *Job) (*holder, error) {
	err := cmd.Start()
	return &holder{cmd.Process}, err
}

// signal ends the child: Windows has nothing gentler.
func (h *holder) signal(syscall.Signal) { _ = h.child.Kill() }

func (*holder) empty() bool       { return true }
func (*holder) members() []member { return nil }
func (*holder) release()          {}
func (*holder) close()            {}
