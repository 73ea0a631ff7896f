package descriptors

import "syscall"

const openDescriptors = "/proc/self/fd"

// markAll does the whole job in one call, from Linux 5.11 on.
func markAll() bool {
	const sysCloseRange, closeOnExec = 436, 4
	_, _, errno := syscall.RawSyscall(sysCloseRange, 3, 1<<32-1, closeOnExec)
	return errno == 0
}
