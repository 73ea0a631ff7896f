//go:build unix && !linux

package child

import (
	"os/signal"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
)

// Become execs the program. It returns only on failure, and the process is then fit only to report it and exit.
func Become(spec *Spec) *Failure {
	if spec.Shield > 0 {
		return &Failure{Shield, syscall.ENOSYS}
	}
	if spec.Dir != "" {
		if err := syscall.Chdir(spec.Dir); err != nil {
			return &Failure{Chdir, err}
		}
	}
	for _, number := range spec.Ignore {
		signal.Ignore(syscall.Signal(number))
	}
	for _, fd := range descriptors.Leaking() {
		syscall.CloseOnExec(fd)
	}
	for _, fd := range spec.KeepFD {
		_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETFD, 0) // fails only if it is closed
	}
	//hermex:allow the spec is what the helper decided
	return &Failure{Exec, syscall.Exec(spec.Path, spec.Args, spec.Env)}
}
