package child

import (
	"syscall"
	"unsafe"
)

// A label is hermex's AppArmor profile, which grants user namespaces. Every descendant would inherit that.
type label struct {
	file  *byte
	order []byte
}

// labelToLeave returns nil if this process lacks the label. A nested child keeps it, and so does one with a view, where a filter decides on its namespaces.
func labelToLeave(spec *Spec) *label {
	const file, own = "/proc/thread-self/attr/apparmor/current", "hermex (unconfined)\n"
	if len(spec.View) > 0 || spec.Nested {
		return nil
	}
	fd, err := syscall.Open(file, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var text [len(own) + 1]byte
	if n, _ := syscall.Read(fd, text[:]); string(text[:max(n, 0)]) != own {
		return nil
	}
	return &label{cString(file), []byte("changeprofile unconfined")}
}

// leave acts before the exec, so that a profile of the program's own still attaches to it.
//
//go:nosplit
//go:norace
func (l *label) leave() syscall.Errno {
	if l == nil {
		return 0
	}
	fd, _, errno := syscall.RawSyscall6(syscall.SYS_OPENAT, 0, uintptr(unsafe.Pointer(l.file)), syscall.O_WRONLY|syscall.O_CLOEXEC, 0, 0, 0)
	if errno == 0 {
		_, _, errno = syscall.RawSyscall6(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(&l.order[0])), uintptr(len(l.order)), 0, 0, 0)
	}
	return errno
}
