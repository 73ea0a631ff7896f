//go:build !linux

package mend

import (
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// Start has no use here, where no launch has a view.
func Start(paths.View, supervise.Mounter, func(*fault.Error)) (stop func() *paths.Watch) { return nil }
