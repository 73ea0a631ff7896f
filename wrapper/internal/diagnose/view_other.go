//go:build !linux

package diagnose

import (
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
)

// View is never called: the keys for paths are refused here.
func View(_ *child.Spec, _ int, err error) error { return err }
