//go:build unix

// Package descriptors keeps inherited descriptors from reaching a child.
//
// It imports only syscall: see package keeper.
package descriptors

import "syscall"

// Inheritable reports whether fd is open and would survive an exec. Go opens everything
// close-on-exec, so such a descriptor came from the caller.
func Inheritable(fd int) bool {
	flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
	return errno == 0 && flags&syscall.FD_CLOEXEC == 0
}

// Leaking lists the inheritable descriptors above the standard streams.
func Leaking() []int {
	var leaking []int
	check := func(fd int) {
		if fd > 2 && Inheritable(fd) {
			leaking = append(leaking, fd)
		}
	}
	open, listed := Numbered(openDescriptors)
	if listed {
		for _, fd := range open {
			check(fd)
		}
		return leaking
	}
	limit := syscall.Rlimit{Cur: 1 << 20}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // Go has raised it to the hard limit
	for fd := range int(min(limit.Cur, 1<<20)) {
		check(fd)
	}
	return leaking
}

// CloseOnExec marks every descriptor above the standard streams, except those in keep.
func CloseOnExec(keep []int) {
	if !markAll() {
		for _, fd := range Leaking() {
			syscall.CloseOnExec(fd)
		}
	}
	for _, fd := range keep {
		_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETFD, 0) // fails only if it is closed
	}
}

// Numbered lists the entries of a folder that are named by a number, as in /proc.
func Numbered(dir string) (numbers []int, ok bool) {
	fd, err := syscall.Open(dir, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, false
	}
	defer syscall.Close(fd)
	var buffer [1024]byte
	var room [64]string // on the stack, as the buffer is
	numbers = make([]int, 0, 16)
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
