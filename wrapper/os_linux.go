package wrapper

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func canExec(bool) bool { return true }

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
