//go:build !linux

package systemd

import "log/slog"

// Journal is nil: there is no journal.
func Journal() slog.Handler { return nil }
