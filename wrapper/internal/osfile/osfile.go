// Package osfile has what the steps of a launch need of files beyond package os.
package osfile

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
)

// Same reports whether two paths lead to one file.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Use keeps a file open while its descriptor is in use. Fd would also put it in blocking mode.
func Use(f *os.File, use func(fd uintptr) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	closed := conn.Control(func(fd uintptr) { err = use(fd) })
	return cmp.Or(closed, err)
}

// ErrNoMemoryFile is what CheckMemory returns.
var ErrNoMemoryFile = errors.New("a system call filter forbids memfd_create")

// CloseLeaks keeps this process's inheritable descriptors from cmd's child, without changing
// them here: a nil entry in ExtraFiles closes that number.
func CloseLeaks(cmd *exec.Cmd) {
	if missing := slices.Max(append(descriptors.ToClose(), 2)) - 2 - len(cmd.ExtraFiles); missing > 0 {
		cmd.ExtraFiles = slices.Concat(cmd.ExtraFiles, make([]*os.File, missing))
	}
}
