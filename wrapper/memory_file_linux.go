package wrapper

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
)

var memoryFileAllowed = sync.OnceValue(func() bool { return filter.Allows(unix.SYS_MEMFD_CREATE) })

// memoryFile returns a sealed file in memory.
func memoryFile(name string, data []byte) (fd int, err error) {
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

// memoryAsStdin makes standard input such a file. A pipe would need a writer to stay.
func memoryAsStdin(secret *Secret) error {
	v := secret.lock()
	defer v.Unlock()
	fd, err := memoryFile("stdin", v.data)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Dup3(fd, 0, 0)
}

func fileAsStdin(path string) error {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Dup3(fd, 0, 0)
}
