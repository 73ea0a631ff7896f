package child

import (
	"runtime"
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
)

// Become execs the program. It returns only on failure, and the process is then fit only to report it and exit.
func Become(spec *Spec) *Failure {
	s := newShape(spec)
	if spec.Shield > 0 || s.label != nil {
		runtime.LockOSThread() // the shield, the view and the label hold for one thread, which exec makes the only one
	}
	s.IgnoreSignals()
	if step, errno := s.View.Run(true); errno != 0 {
		return &Failure{View + Step(step), errno}
	}
	if step, errno := s.Take(); errno != 0 {
		return &Failure{step, errno}
	}
	//hermex:allow the spec is what the helper decided
	return &Failure{Exec, syscall.Exec(spec.Path, spec.Args, spec.Env)}
}

// A shape is what a process changes about itself before it execs. Its methods can run after a fork: see package raw.
type shape struct {
	*Spec
	Sweep descriptors.Sweep
	View  *mounts.Program // to run before Take
	dir   *byte
	label *label
}

func newShape(spec *Spec) shape {
	return shape{spec, descriptors.NewSweep(), mounts.NewProgram(spec.View), cString(spec.Dir), labelToLeave(spec)}
}

// IgnoreSignals comes first, so that a forked process can let signals in early.
//
//go:nosplit
//go:norace
func (s *shape) IgnoreSignals() {
	for _, signal := range s.Ignore {
		raw.Swap(signal, raw.Action{Handler: raw.Ignored})
	}
}

// Take makes every other change.
//
//go:nosplit
//go:norace
func (s *shape) Take() (Step, syscall.Errno) {
	if errno := s.enterDir(); errno != 0 {
		return Chdir, errno
	}
	if errno := s.label.leave(); errno != 0 {
		return AppArmor, errno
	}
	s.Sweep.CloseOnExec(s.KeepFD)
	if s.Shield == 0 {
		return 0, 0
	}
	ruleset, errno := shield.NewRuleset(s.Shield, s.Sealed, !s.Signals, s.Nested)
	if errno == 0 {
		errno = shield.Raise(ruleset)
	}
	if errno == 0 {
		errno = shield.DropCapabilities(s.Network)
	}
	return Shield, errno
}

//go:nosplit
//go:norace
func (s *shape) enterDir() (errno syscall.Errno) {
	if *s.dir != 0 {
		_, _, errno = syscall.RawSyscall6(syscall.SYS_CHDIR, uintptr(unsafe.Pointer(s.dir)), 0, 0, 0, 0, 0)
	}
	return errno
}

func cString(text string) *byte {
	b := make([]byte, len(text)+1)
	copy(b, text)
	return &b[0]
}
