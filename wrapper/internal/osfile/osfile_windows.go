package osfile

import (
	"context"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Readable leaves the rest to the attempt: only that tells, with access control lists.
func Readable(_ string, info fs.FileInfo) error {
	if info.IsDir() {
		return syscall.EISDIR
	}
	return nil
}

// OpenUntil has nothing to wait for: opening a pipe that has no server fails at once.
func OpenUntil(_ context.Context, path string) (io.ReadCloser, error) { return os.Open(path) }

// IsTerminal asks the file itself.
func IsTerminal(f *os.File) bool {
	var mode uint32
	return syscall.GetConsoleMode(syscall.Handle(f.Fd()), &mode) == nil
}

// HasTerminal reports whether a command could prompt.
func HasTerminal() bool { return IsTerminal(os.Stderr) }

// Duplicate returns a second handle, which no child inherits.
func Duplicate(f *os.File) (*os.File, error) {
	var second syscall.Handle
	self, _ := syscall.GetCurrentProcess() // it cannot fail
	if err := syscall.DuplicateHandle(self, syscall.Handle(f.Fd()), self, &second, 0, false, syscall.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(second), f.Name()), nil
}

// Writable leaves it to the attempt, as Readable does.
func Writable(string) error { return nil }
