//go:build unix

package child

import (
	"runtime"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
)

// Become execs the program. It returns only on failure, and the process is then fit only to report it and exit.
func Become(spec *Spec) *Failure {
	if spec.Dir != "" {
		if err := syscall.Chdir(spec.Dir); err != nil {
			return &Failure{Chdir, err}
		}
	}
	for _, signal := range spec.Ignore {
		Ignore(syscall.Signal(signal))
	}
	descriptors.CloseOnExec(spec.KeepFD)
	if spec.Shield > 0 {
		runtime.LockOSThread() // the shield holds for one thread, which exec makes the only one
		if err := raiseShield(spec.Shield); err != nil {
			return &Failure{Shield, err}
		}
	}
	//hermex:allow the spec is what the helper decided
	return &Failure{Exec, syscall.Exec(spec.Path, spec.Args, spec.Env)}
}
