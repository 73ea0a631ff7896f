//go:build !linux

package hold

import (
	"context"
	"errors"
)

// A plan refuses a secret as a file here, one with hosts, and a network.
func (*taker) takeFiles(Needs) error                             { return nil }
func (*taker) startProxy(context.Context, Needs, Listener) error { return errors.ErrUnsupported }
func (*taker) visit(context.Context, Needs, Listener) error      { return errors.ErrUnsupported }

// Shared is a network that several launches use.
type Shared struct{ Folder string }

// Close has nothing to end.
func (*Shared) Close() error { return nil }

func (Private) make(*taker) error { return nil }
