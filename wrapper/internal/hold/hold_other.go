//go:build !linux

package hold

import (
	"context"
	"errors"
)

// A plan refuses a secret as a file here, and one with hosts.
func (*taker) takeFiles(Needs) error                             { return nil }
func (*taker) startProxy(context.Context, Needs, Listener) error { return errors.ErrUnsupported }

func (Private) make(*taker) error { return nil }
