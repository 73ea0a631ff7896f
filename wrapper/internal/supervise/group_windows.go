package supervise

import (
	"os/exec"
	"syscall"
)

// isolate returns how to end the child. Windows has nothing gentler, and no process groups to kill.
func isolate(cmd *exec.Cmd, _ bool) func(syscall.Signal) {
	return func(syscall.Signal) { _ = cmd.Process.Kill() }
}
