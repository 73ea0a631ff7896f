//go:build unix

package supervise

import (
	"os/exec"
	"syscall"
)

// isolate returns how to signal the child, or its whole group if it gets a session of its own.
func isolate(cmd *exec.Cmd, session bool) func(syscall.Signal) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: session}
	return func(signal syscall.Signal) {
		if session {
			_ = syscall.Kill(-cmd.Process.Pid, signal) // it may be gone
		} else {
			_ = cmd.Process.Signal(signal)
		}
	}
}
