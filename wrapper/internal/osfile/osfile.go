// Package osfile has what the steps of a launch need of files beyond package os.
package osfile

import (
	"errors"
	"os"
)

// Same reports whether two paths lead to one file.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// ErrNoMemoryFile is what CheckMemory returns.
var ErrNoMemoryFile = errors.New("a system call filter forbids memfd_create")
