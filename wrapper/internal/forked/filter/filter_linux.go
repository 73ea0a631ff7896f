// Package filter finds out what a system call filter lets this process do. systemd's
// SystemCallFilter= kills a process for a call that it forbids, so asking by trying is fatal.
//
// It imports only syscall: see package keeper.
package filter

import (
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

const (
	prSetDumpable   = 4
	prGetSeccomp    = 21
	prSetNoNewPrivs = 38
)

// Active reports whether there is a filter.
func Active() bool {
	mode, errno := raw.Call(syscall.SYS_PRCTL, prGetSeccomp, 0, 0)
	return errno == 0 && mode != 0
}

// Allows reports whether the filter, if there is one, lets all these calls through. A process
// that is made for the purpose tries each with arguments that no call accepts.
func Allows(calls ...uintptr) bool {
	if !Active() {
		return true
	}
	pid, errno := forkAndTry(calls)
	if errno != 0 {
		return false
	}
	var status syscall.WaitStatus
	_, err := syscall.Wait4(pid, &status, 0, nil)
	for err == syscall.EINTR {
		_, err = syscall.Wait4(pid, &status, 0, nil)
	}
	return err == nil && status.Exited() && status.ExitStatus() == 0
}

//go:nosplit
//go:norace
func forkAndTry(calls []uintptr) (pid int, errno syscall.Errno) {
	mask := raw.SetMask(raw.Everything)
	if pid, errno = raw.Fork(0); pid != 0 {
		raw.SetMask(mask)
		return pid, errno
	}
	raw.Try(syscall.SYS_PRCTL, prSetDumpable, 0, 0)   // or its death would leave a core
	raw.Try(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0) // or Landlock itself would answer EPERM
	for _, call := range calls {
		if _, errno := raw.Call(call, -1, -1, -1); errno == syscall.EPERM || errno == syscall.EACCES || errno == syscall.ENOSYS {
			raw.Exit(1)
		}
	}
	raw.Exit(0)
	return 0, 0
}
