package osfile

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
)

var memoryCalls = filter.Probe{Calls: []uintptr{unix.SYS_MEMFD_CREATE}}

// CheckMemory returns ErrNoMemoryFile where a filter forbids [InMemory], and another error if it cannot find out.
func CheckMemory() error {
	switch allowed, err := memoryCalls.Allowed(); {
	case err != nil:
		return fault.New("check the limit on processes", "cannot find out whether the system call filter allows memfd_create: %v", err)
	case !allowed:
		return ErrNoMemoryFile
	}
	return nil
}

// InMemory returns a sealed file in memory.
func InMemory(name string, data []byte) (fd int, err error) {
	fd, err = unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING|unix.MFD_NOEXEC_SEAL)
	if err == unix.EINVAL { // before Linux 6.3
		fd, err = unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	}
	if err != nil {
		return 0, err
	}
	for written, n := 0, 0; written < len(data) && err == nil; written += n {
		n, err = unix.Pwrite(fd, data[written:], int64(written))
	}
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}

// SocketPair returns one end for Go to poll, with its number, and the other for a new process.
func SocketPair() (ours *os.File, oursFD, theirs int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, 0, err
	}
	_ = unix.SetNonblock(pair[0], true)
	return os.NewFile(uintptr(pair[0]), "socket"), pair[0], pair[1], nil
}

// CloseWrite lets the other end of a socket read its end, if it is still open.
func CloseWrite(socket *os.File) {
	_ = Use(socket, func(fd uintptr) error { return unix.Shutdown(int(fd), unix.SHUT_WR) })
}
