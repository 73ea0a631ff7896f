package early

import (
	"syscall"
	"unsafe"
)

// HUP, INT and TERM already end a Go program, and learn catches them. PIPE has to stay an error
// of a write. The faults and URG are the runtime's own. The runtime has replaced an "ignore" of
// any of the rest, so nothing more is lost here.
func init() {
	const firstRealTime, last = 34, 64
	for _, signal := range [...]syscall.Signal{
		syscall.SIGQUIT, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
		syscall.SIGXCPU, syscall.SIGXFSZ, syscall.SIGVTALRM, syscall.SIGPROF, syscall.SIGIO, syscall.SIGPWR, syscall.SIGSYS,
	} {
		setDefault(signal)
	}
	for signal := syscall.Signal(firstRealTime + 1); signal <= last; signal++ { // the runtime leaves the first one alone
		setDefault(signal)
	}
	growStack(0)
}

// growStack has the runtime grow the stack once, while it is shallow. Each later time would read
// the tables of every function on it, from pages of the executable that nothing else needs.
//
//go:noinline
func growStack(i int) byte {
	if i == 0 { // the frame is enough, and filling it would touch each page
		return 0
	}
	var room [24 << 10]byte
	return room[i]
}

func setDefault(signal syscall.Signal) {
	const maskSize = 8
	var action [4]uint64
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0) // it cannot fail
}
