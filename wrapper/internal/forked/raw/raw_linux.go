// Package raw holds the system calls with which hermex goes behind the Go runtime's back: a fork
// that no exec follows, and signal actions.
//
// A forked process has one thread and no working runtime. Its code must not allocate, grow the
// stack, write a pointer or enter the race detector. So every function that it calls has the
// directives nosplit and norace, and works on memory that was laid out before the fork. The linker
// allows such calls little stack, least of all in a build for a debugger, so they nest only three
// deep. A test follows every call of that code in each mode of the compiler.
package raw

import (
	"runtime"
	"syscall"
	"unsafe"
)

// A Mask is a set of signals.
type Mask uint64

// Everything blocks every signal that can be blocked.
const Everything = ^Mask(0)

// LastSignal is the highest signal's number.
const LastSignal = 64

const maskSize = 8

// SetMask replaces the calling thread's signal mask, and returns the old one.
//
//go:nosplit
//go:norace
func SetMask(mask Mask) (old Mask) {
	const sigSetMask = 2
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGPROCMASK, sigSetMask, // it cannot fail
		uintptr(unsafe.Pointer(&mask)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}

// How a new process tells of its end, among the flags of [Fork].
const (
	Ordinary = uintptr(syscall.SIGCHLD)
	Unseen   = 0 // only [Wait] can reap it, even in a host that ignores CHLD or reaps all its children
)

// Fork returns 0 in the new process. The caller has blocked every signal, or Go's handlers would run there.
//
//go:nosplit
//go:norace
func Fork(flags uintptr) (pid int, errno syscall.Errno) {
	first, second := flags, uintptr(0)
	if runtime.GOARCH == "s390x" {
		first, second = second, first
	}
	result, _, errno := syscall.RawSyscall6(syscall.SYS_CLONE, first, second, 0, 0, 0, 0)
	return int(result), errno
}

// Wait reaps a process, if Fork has made one.
func Wait(pid int, errno syscall.Errno) (status syscall.WaitStatus, err error) {
	if errno != 0 {
		return 0, errno
	}
	for err = syscall.EINTR; err == syscall.EINTR; {
		_, err = syscall.Wait4(pid, &status, syscall.WALL, nil)
	}
	return status, err
}

// Call makes a system call that takes no pointer.
//
//go:nosplit
//go:norace
func Call(number uintptr, a, b, c int) (result int, errno syscall.Errno) {
	r, _, errno := syscall.RawSyscall6(number, uintptr(a), uintptr(b), uintptr(c), 0, 0, 0)
	return int(r), errno
}

// Try is Call where a failure changes nothing for the caller.
//
//go:nosplit
//go:norace
func Try(number uintptr, a, b, c int) {
	_, _, _ = syscall.RawSyscall6(number, uintptr(a), uintptr(b), uintptr(c), 0, 0, 0)
}

// Exit ends the process without the runtime.
//
//go:nosplit
//go:norace
func Exit(status int) {
	for {
		Try(syscall.SYS_EXIT_GROUP, status, 0, 0)
	}
}

// An Action is the kernel's struct sigaction. The zero value is the default action.
type Action struct {
	Handler, Flags, Restorer uintptr
	Mask                     [2]uint32
}

// Ignored is the Handler of a signal that is ignored.
const Ignored = 1

// Swap sets a signal's action, and returns the old one. It does nothing for KILL and STOP.
//
//go:nosplit
//go:norace
func Swap(signal int, action Action) (old Action) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}

// Current returns a signal's action.
//
//go:nosplit
//go:norace
func Current(signal int) (action Action) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&action)), maskSize, 0, 0)
	return action
}

// Unhandle does to a signal what exec does: it takes a handler away, and leaves an "ignore".
//
//go:nosplit
//go:norace
func Unhandle(signal int) {
	if Current(signal).Handler > Ignored {
		Swap(signal, Action{})
	}
}

// Decimal is strconv's Itoa, for a number that is not negative.
func Decimal[N int | uint32](n N) string {
	digit := string(rune('0' + n%10))
	if n < 10 {
		return digit
	}
	return Decimal(n/10) + digit
}
