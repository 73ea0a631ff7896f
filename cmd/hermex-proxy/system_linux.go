package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// closeMemory keeps the values and the CA's key out of a core dump, and from the user's other processes.
func closeMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

// launcher returns its socket, on which a read waits without holding up the one processor.
func launcher() *os.File {
	_ = unix.SetNonblock(0, true) // it is then only slower
	return os.NewFile(0, "launcher")
}
