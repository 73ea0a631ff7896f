package profile

import (
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A regularFile is the content of a file, and what held for the file that it was read from.
type regularFile struct {
	data    []byte
	info    fs.FileInfo
	exposed error // another user can write it
}

// readRegular is for a path that anyone may have chosen, so it opens no device and waits for no pipe.
func readRegular(path string) (r regularFile, err error) {
	unreadable := func(err error) error {
		return fault.New("see that it exists, and that this user can read it", "cannot read %s: %v", path, fault.Cause(err))
	}
	irregular := fault.New("put a file there, and not a folder, a pipe or a device", "%s is not a regular file", path)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return r, irregular
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return r, unreadable(err)
	}
	defer f.Close()
	if r.info, err = f.Stat(); err != nil {
		return r, unreadable(err)
	} else if !r.info.Mode().IsRegular() {
		return r, irregular
	}
	// Some files in /proc have no size and no end.
	if r.data, err = io.ReadAll(io.LimitReader(f, min(r.info.Size(), maxSize+1))); err != nil {
		return r, unreadable(err)
	}
	r.exposed = checkWriters(f, r.info)
	return r, nil
}
