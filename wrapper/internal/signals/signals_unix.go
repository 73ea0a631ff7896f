//go:build unix

package signals

import (
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Numbers converts names that have no SIG.
func Numbers(names []string) []int {
	var numbers []int
	for _, name := range names {
		numbers = append(numbers, int(unix.SignalNum("SIG"+name)))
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
