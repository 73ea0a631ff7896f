//go:build unix && !linux

package child

import (
	"os/signal"
	"syscall"
)

func raiseShield(int) error { return syscall.ENOSYS }

// Ignore makes this process, and what it execs, ignore a signal.
func Ignore(s syscall.Signal) { signal.Ignore(s) }
