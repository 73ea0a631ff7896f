package descriptors

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

const openDescriptors = "/proc/self/fd"

// tableSize asks select, which is far quicker than /proc. It refuses a closed descriptor inside
// the kernel's table, and passes over one beyond it. The table doubles as it grows.
func tableSize() (size int, known bool) {
	const wordSize = 8 * int(unsafe.Sizeof(uintptr(0)))
	for size = 64; size <= mostDescriptors; size *= 2 {
		if _, errno := raw.Call(syscall.SYS_FCNTL, size, syscall.F_GETFD, 0); errno == 0 {
			continue
		}
		set := make([]uintptr, size/wordSize+1)
		set[size/wordSize] = 1
		var now syscall.Timespec
		ready, _, errno := syscall.RawSyscall6(syscall.SYS_PSELECT6, uintptr(size+1),
			0, 0, uintptr(unsafe.Pointer(&set[0])), uintptr(unsafe.Pointer(&now)), 0)
		if ready == 0 && errno == 0 {
			// One that was opened in the meantime is passed over too.
			if _, errno := raw.Call(syscall.SYS_FCNTL, size, syscall.F_GETFD, 0); errno != 0 {
				return size, true
			}
		}
	}
	return 0, false
}

// Lockable is [Leaking] for a caller that only looks for locks. It may leave out those that were opened
// with O_PATH, which can hold none. poll takes them for closed, and tries all the others in one call.
func Lockable() (fds []int) {
	const closed = 0x20 // POLLNVAL
	var table [quickerToTry]struct {
		fd        int32
		_, answer int16
	}
	size, known := tableSize()
	if !known || size > len(table) {
		return Leaking()
	}
	asked := table[3:size]
	for i := range asked {
		asked[i].fd = int32(3 + i)
	}
	var now syscall.Timespec
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&asked[0])), uintptr(len(asked)), uintptr(unsafe.Pointer(&now)), 0, 0, 0)
	if errno != 0 { // as for more than the limit of descriptors
		return Leaking()
	}
	for _, one := range asked {
		if one.answer&closed == 0 && Inheritable(int(one.fd)) {
			fds = append(fds, int(one.fd))
		}
	}
	return fds
}

// A Sweep reaches every descriptor above the standard streams, from a forked process too.
type Sweep struct {
	filtered bool // close_range may be fatal
	bound    int
}

// NewSweep is for the descriptors that are open now.
func NewSweep() Sweep { return Sweep{filter.Active(), Bound()} }

const (
	sysCloseRange = 436
	closeOnExec   = 4 // its flag, from Linux 5.11 on
)

// CloseOnExec marks them all, except those in keep.
//
//go:nosplit
//go:norace
func (s Sweep) CloseOnExec(keep []int) {
	if !s.inOneCall(closeOnExec) {
		for fd := 3; fd < s.bound; fd++ {
			raw.Try(syscall.SYS_FCNTL, fd, syscall.F_SETFD, syscall.FD_CLOEXEC)
		}
	}
	for _, fd := range keep {
		raw.Try(syscall.SYS_FCNTL, fd, syscall.F_SETFD, 0)
	}
}

// Close closes them all.
//
//go:nosplit
//go:norace
func (s Sweep) Close() {
	if !s.inOneCall(0) {
		for fd := 3; fd < s.bound; fd++ {
			raw.Try(syscall.SYS_CLOSE, fd, 0, 0)
		}
	}
}

//go:nosplit
//go:norace
func (s Sweep) inOneCall(flags uintptr) bool {
	if s.filtered {
		return false
	}
	_, _, errno := syscall.RawSyscall6(sysCloseRange, 3, ^uintptr(0), flags, 0, 0, 0)
	return errno == 0
}
