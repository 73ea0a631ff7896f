//go:build !linux

package manager

import (
	"context"
	"io"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

func linuxOnly() error {
	return fault.New("leave the option out on this system", "systemd is on Linux only")
}

// CheckInhibit refuses a logind lock.
func CheckInhibit(string) error { return linuxOnly() }

// Inhibit takes a logind lock on Linux.
func Inhibit(context.Context, string, string) (io.Closer, error) { return nil, linuxOnly() }

// CheckScope refuses a scope.
func CheckScope(profile.Limit) error { return linuxOnly() }

// StartScope moves a process to a transient scope on Linux.
func StartScope(context.Context, int, string, profile.Limit) error { return linuxOnly() }

// Relay passes notifications on, on Linux.
func Relay(string, []string, func(int) bool) (string, io.Closer, error) { return "", nil, linuxOnly() }
