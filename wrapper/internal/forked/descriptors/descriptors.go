//go:build unix

// Package descriptors finds the descriptors that a child would inherit.
package descriptors

import "syscall"

// Inheritable reports whether fd is open and would survive an exec. Go opens everything
// close-on-exec, so such a descriptor came from the caller.
func Inheritable(fd int) bool {
	flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
	return errno == 0 && flags&syscall.FD_CLOEXEC == 0
}

// A table of this many descriptors, as below a shell, is quicker to try than to list in a process that has just started.
const quickerToTry = 256

// Leaking lists the inheritable descriptors above the standard streams, in order.
func Leaking() []int {
	if size, known := tableSize(); known && size <= quickerToTry {
		return inheritable(nil, size)
	}
	leaking, _ := listLeaking()
	return leaking
}

// listLeaking also says how many descriptors it had to look at.
func listLeaking() (leaking []int, tried int) {
	open, listed := numbered(openDescriptors)
	if !listed {
		bound := Bound()
		return inheritable(nil, bound), bound
	}
	return inheritable(open, 0), len(open)
}

// inheritable tries those listed, and all below a bound.
func inheritable(listed []int, bound int) (fds []int) {
	for _, fd := range listed {
		if fd > 2 && Inheritable(fd) {
			fds = append(fds, fd)
		}
	}
	for fd := 3; fd < bound; fd++ {
		if Inheritable(fd) {
			fds = append(fds, fd)
		}
	}
	return fds
}

// Bound returns a number above every open descriptor.
func Bound() int {
	if size, known := tableSize(); known {
		return size
	}
	if open, listed := numbered(openDescriptors); listed {
		bound := 0
		for _, fd := range open {
			bound = max(bound, fd+1)
		}
		return bound
	}
	limit := syscall.Rlimit{Cur: mostDescriptors}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // Go has raised it to the hard limit
	return int(min(limit.Cur, mostDescriptors))
}

// mostDescriptors is Linux's own limit, unless it has been raised.
const mostDescriptors = 1 << 20

// numbered lists the entries of a folder that are named by a number, as in /proc.
func numbered(dir string) (numbers []int, ok bool) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer syscall.Close(fd)
	var buffer [1024]byte
	var room [64]string // on the stack, as the buffer is
	for {
		n, err := syscall.ReadDirent(fd, buffer[:])
		if n <= 0 {
			return numbers, err == nil
		}
		_, _, names := syscall.ParseDirent(buffer[:n], -1, room[:0])
		for _, name := range names {
			if number, rest := Number(name); rest == "" {
				numbers = append(numbers, number)
			}
		}
	}
}

// Number reads the digits that text starts with.
func Number(text string) (number int, rest string) {
	for text != "" && '0' <= text[0] && text[0] <= '9' {
		number, text = number*10+int(text[0]-'0'), text[1:]
	}
	return number, text
}
