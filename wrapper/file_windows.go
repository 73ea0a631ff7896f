package wrapper

import (
	"context"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// readable leaves the rest to the attempt: only that tells, with access control lists.
func readable(_ string, info fs.FileInfo) error {
	if info.IsDir() {
		return syscall.EISDIR
	}
	return nil
}

// openUntil has nothing to wait for: opening a pipe that has no server fails at once.
func openUntil(_ context.Context, path string) (io.ReadCloser, error) { return os.Open(path) }

func isTerminal(f *os.File) bool {
	var mode uint32
	return syscall.GetConsoleMode(syscall.Handle(f.Fd()), &mode) == nil
}

// hasTerminal reports whether a command could prompt.
func hasTerminal() bool { return isTerminal(os.Stderr) }

func duplicate(f *os.File) (*os.File, error) {
	var second syscall.Handle
	self, _ := syscall.GetCurrentProcess() // it cannot fail
	if err := syscall.DuplicateHandle(self, syscall.Handle(f.Fd()), self, &second, 0, false, syscall.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(second), f.Name()), nil
}
