//go:build unix

package osfile

import (
	"context"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Readable tells without opening the file, which a pipe's writer would notice.
func Readable(path string, info fs.FileInfo) error {
	if info.IsDir() {
		return unix.EISDIR
	}
	if err := unix.Faccessat(unix.AT_FDCWD, path, unix.R_OK, unix.AT_EACCESS); err == unix.EACCES {
		// Before Linux 5.8 that call is imitated, without access control lists, on which credentials rely.
		return unix.Access(path, unix.R_OK)
	}
	return nil
}

// OpenUntil opens a file whose reads end with ctx, even if it is a pipe that has no writer yet.
func OpenUntil(ctx context.Context, path string) (io.ReadCloser, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	return &patientFile{ctx, fd}, err
}

type patientFile struct {
	ctx context.Context
	fd  int
}

func (f *patientFile) Close() error { return unix.Close(f.fd) }

func (f *patientFile) Read(p []byte) (int, error) {
	const glance = 20 // milliseconds between two looks at ctx
	for {
		// A read alone would take a pipe that nobody has opened yet for an empty one.
		ready, err := unix.Poll([]unix.PollFd{{Fd: int32(f.fd), Events: unix.POLLIN}}, glance)
		if err == nil && ready > 0 {
			var n int
			if n, err = unix.Read(f.fd, p); n > 0 {
				return n, nil
			} else if err == nil {
				return 0, io.EOF
			}
		}
		if err != nil && err != unix.EINTR && err != unix.EAGAIN {
			return 0, err
		}
		if err := f.ctx.Err(); err != nil {
			return 0, err
		}
	}
}

// IsTerminal asks the file itself.
func IsTerminal(f *os.File) bool {
	return Use(f, func(fd uintptr) error { _, err := unix.IoctlGetWinsize(int(fd), unix.TIOCGWINSZ); return err }) == nil
}

// HasTerminal reports whether this process has a controlling terminal, on which a command could prompt.
func HasTerminal() bool {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		unix.Close(fd)
	}
	return err == nil
}

// Duplicate returns a second handle, which no child inherits.
func Duplicate(f *os.File) (second *os.File, err error) {
	err = Use(f, func(first uintptr) error {
		fd, err := unix.FcntlInt(first, unix.F_DUPFD_CLOEXEC, 3)
		if err == nil {
			second = os.NewFile(uintptr(fd), f.Name())
		}
		return err
	})
	return second, err
}

// Writable tells whether this process may make something in a folder.
func Writable(dir string) error {
	return unix.Faccessat(unix.AT_FDCWD, dir+"/.", unix.W_OK|unix.X_OK, unix.AT_EACCESS)
}
