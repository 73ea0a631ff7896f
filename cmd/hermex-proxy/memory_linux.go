package main

import "golang.org/x/sys/unix"

// closeMemory keeps the values and the CA's key out of a core dump, and from the user's other processes.
func closeMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
