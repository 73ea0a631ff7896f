//go:build unix

package testkit

import (
	"os"
	"strconv"
	"syscall"
)

// hideInherited keeps the descriptors that this process inherited from the programs that the
// tests start, whose output would otherwise depend on what started go test.
func hideInherited() error {
	entries, err := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
