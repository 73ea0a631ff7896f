// Package osfile has what the steps of a launch need of files beyond package os.
package osfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
)

// Same reports whether two paths lead to one file.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// ErrIrregular is what OpenRegular returns for a folder, a pipe or a device.
var ErrIrregular = errors.New("it is not a regular file")

// OpenRegular is for a path that anyone may have chosen, so it opens no device and waits for no pipe.
func OpenRegular(path string) (*os.File, fs.FileInfo, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, ErrIrregular
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		f.Close()
		return nil, nil, cmp.Or(err, ErrIrregular)
	}
	return f, info, nil
}

// Use keeps a file open while its descriptor is in use. Fd would also put it in blocking mode.
func Use(f syscall.Conn, use func(fd uintptr) error) error {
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
