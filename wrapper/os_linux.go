package wrapper

import (
	"cmp"

	"golang.org/x/sys/unix"
)

func canExec(bool) bool { return true }

// becomeStdin makes standard input a sealed file in memory. A pipe would need a writer to stay.
func becomeStdin(secret *Secret) error {
	fd, err := unix.MemfdCreate("stdin", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING|unix.MFD_NOEXEC_SEAL)
	if err == unix.EINVAL { // before Linux 6.3
		fd, err = unix.MemfdCreate("stdin", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	v := secret.lock()
	defer v.Unlock()
	for written := 0; written < len(v.data); {
		n, err := unix.Pwrite(fd, v.data[written:], int64(written))
		if err != nil {
			return err
		}
		written += n
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
	return cmp.Or(err, unix.Dup3(fd, 0, 0))
}

// argumentSpace is what exec takes in all: a quarter of the stack, up to 6 MiB.
func argumentSpace() int {
	stack := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_STACK, &stack)
	return int(min(stack.Cur/4, 6<<20))
}
