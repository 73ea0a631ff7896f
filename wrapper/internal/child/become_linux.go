package child

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/shield"
)

func raiseShield(abi int) error { return shield.Raise(abi) }

// An Action is the kernel's struct sigaction. The zero value is the default action.
type Action [4]uint64

// Swap sets a signal's action behind the Go runtime's back, and returns the old one.
func Swap(signal syscall.Signal, action Action) (old Action) {
	const maskSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), // fails only for KILL and STOP
		uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}

// Ignore makes this process, and what it execs, ignore a signal.
func Ignore(signal syscall.Signal) {
	const sigIgn = 1
	Swap(signal, Action{sigIgn})
}
