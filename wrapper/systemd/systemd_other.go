//go:build !linux

package systemd

import (
	"context"
	"io"
	"log/slog"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

var errLinuxOnly = fault.New("leave the option out on this system", "systemd is on Linux only")

// Inhibit takes a logind lock on Linux.
func Inhibit(context.Context, string, string) (io.Closer, error) { return nil, errLinuxOnly }

// StartScope moves a process to a transient scope on Linux.
func StartScope(context.Context, int, string, manifest.Limit) error { return errLinuxOnly }

// Relay passes notifications on, on Linux.
func Relay(string, func(int) bool) (string, io.Closer, error) { return "", nil, errLinuxOnly }

// Journal is nil: there is no journal.
func Journal() slog.Handler { return nil }
