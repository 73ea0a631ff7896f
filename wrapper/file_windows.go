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
