// Package filter finds out what a system call filter lets this process do. systemd's
// SystemCallFilter= kills a process for a call that it forbids, so asking by trying is fatal.
package filter

import (
	"sync/atomic"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

const (
	prSetNoNewPrivs = 38
)

// Active reports whether there is a filter.
func Active() bool {
	mode, errno := raw.Call(syscall.SYS_PRCTL, syscall.PR_GET_SECCOMP, 0, 0)
	return errno == 0 && mode != 0
}

// A Probe asks whether the filter, if there is one, lets some calls through.
type Probe struct {
	Calls  []uintptr
	answer atomic.Pointer[bool]
}

// Allowed has a process that is made for the purpose try each call, with arguments that none
// accepts. An error means that there is no answer, as at the limit on processes. Only an answer is remembered.
func (p *Probe) Allowed() (bool, error) {
	if known := p.answer.Load(); known != nil {
		return *known, nil
	}
	if !Active() {
		return true, nil
	}
	status, err := raw.Wait(forkAndTry(p.Calls))
	if err != nil {
		return false, err
	}
	if status.Signaled() && status.Signal() != syscall.SIGSYS {
		return false, syscall.EINTR // something other than the filter has killed it
	}
	allowed := status.ExitStatus() == 0
	p.answer.Store(&allowed)
	return allowed, nil
}

//go:nosplit
//go:norace
func forkAndTry(calls []uintptr) (pid int, errno syscall.Errno) {
	mask := raw.SetMask(raw.Everything)
	if pid, errno = raw.Fork(raw.Unseen); pid != 0 {
		raw.SetMask(mask)
		return pid, errno
	}
	raw.Try(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0) // or its death would leave a core
	raw.Try(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0)         // or Landlock itself would answer EPERM
	for _, call := range calls {
		if _, errno := raw.Call(call, -1, -1, -1); errno == syscall.EPERM || errno == syscall.EACCES || errno == syscall.ENOSYS {
			raw.Exit(1)
		}
	}
	raw.Exit(0)
	return 0, 0
}
