//go:build !linux

package record

import (
	"errors"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Record is never opened here, since a plan refuses the key.
type Record struct{}

// Open fails.
func Open(Place) (*Record, error) { return nil, errors.ErrUnsupported }

// Add does nothing.
func (*Record) Add(Line) {}

// Close does nothing.
func (*Record) Close() *fault.Error { return nil }
