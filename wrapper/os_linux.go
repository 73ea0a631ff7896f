package wrapper

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/filter"
)

func canExec(bool) bool { return true }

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

// argumentSpace is what exec takes in all: a quarter of the stack, up to 6 MiB.
func argumentSpace() int {
	stack := unix.Rlimit{Cur: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_STACK, &stack)
	return int(min(stack.Cur/4, 6<<20))
}

// holdsLock knows flock(2) and both kinds of fcntl lock. Only /proc tells without changing the lock.
func holdsLock(fd int) bool {
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT == unix.S_IFIFO || info.Mode&unix.S_IFMT == unix.S_IFSOCK {
		return false // nobody locks those, and /proc is slow
	}
	text, _ := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(fd))
	return strings.Contains(string(text), "\nlock:")
}

// stderrIsJournal takes the value of JOURNAL_STREAM.
func stderrIsJournal(stream string) bool {
	var info unix.Stat_t
	//nolint:unconvert // Dev is narrower on some machines
	return stream != "" && unix.Fstat(2, &info) == nil && stream == strconv.FormatUint(uint64(info.Dev), 10)+":"+strconv.FormatUint(info.Ino, 10)
}
