//go:build unix

package signals

import (
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Numbers converts names that have no SIG. It leaves out those that this system lacks, which never arrive.
func Numbers(names []string) []int {
	var numbers []int
	for _, name := range names {
		if n := realTime(name); n != 0 && runtime.GOOS == "linux" {
			numbers = append(numbers, n)
		} else if n := unix.SignalNum("SIG" + name); n != 0 {
			numbers = append(numbers, int(n))
		}
	}
	return numbers
}

// Name returns a name such as SIGTERM.
func Name(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return "SIG" + strconv.Itoa(int(signal))
}

func nameOf(number int) string { return strings.TrimPrefix(Name(syscall.Signal(number)), "SIG") }
