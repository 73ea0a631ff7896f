// Package hold takes what a launch has to keep until its child is gone, and lets go of it again.
package hold

import (
	"cmp"
	"context"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// Needs is what to take. The zero value is nothing.
type Needs struct {
	Files []File           // the secrets that the child gets as a path
	Extra []*source.Secret // those that it gets as a descriptor

	// How the child can reach what this process holds.
	InPlace, Shielded bool

	Proxy   string // the program to start with Order
	Order   standin.Order
	Network NetworkNeeds

	Record record.Place

	Lock, LockFor string // logind's lock types, and the reason to give
}

// A File is one secret's content.
type File struct {
	Name, Content string
	Origin        string // a regular file that serves if none may be made in memory
}

// Held is what a plan has to know of what was taken. The zero value gives it placeholders.
type Held struct {
	Paths map[string]string // of Needs.Files, by name
	FDs   []int             // behind those paths, if the child has to hold them
	Extra []int             // of Needs.Extra

	Address  string         // of the proxy
	Record   *record.Record // nil without one
	Network  Network        // nil without one
	Warnings fault.Warnings
}

// A Listener hears from the proxy, on another goroutine.
type Listener interface {
	Request(standin.Event)
	Warn(*fault.Error)
	Scrub(text string) string // takes the secrets out of what the child has chosen
	Notice(*fault.Error)      // a warning that may hold a name of the child's choice
}

// Take takes what is needed, and release lets go of it, also after an error. ctx ends the waiting.
// All of it ends with this process, so a signal may come at any time. What would outlive the process is among the [Homes].
func Take(ctx context.Context, needs Needs, listener Listener) (held Held, release func() error, err error) {
	t := new(taker)
	err = t.takeFiles(needs)
	if err == nil && needs.Record.Path != "" {
		t.Record, err = record.Open(needs.Record)
		t.undo = append(t.undo, func() error { t.Record.Close(); return nil }) // a launch that starts has warned of a failure
	}
	if err == nil && needs.Order.Network != nil {
		err = t.visit(ctx, needs, listener) // the proxy gets ready while the plan is made
	} else if err == nil && needs.Proxy != "" {
		err = fault.Waiting(ctx, t.startProxy(ctx, needs, listener), "the proxy")
	}
	if err == nil && needs.Lock != "" {
		err = fault.Waiting(ctx, t.lock(ctx, needs), "logind")
	}
	return t.Held, t.release, err
}

type taker struct {
	Held
	undo []func() error
}

// release lets go of it all, last first.
func (t *taker) release() (err error) {
	for _, undo := range slices.Backward(t.undo) {
		err = cmp.Or(err, undo())
	}
	return err
}

func (t *taker) lock(ctx context.Context, needs Needs) error {
	lock, err := manager.Inhibit(ctx, needs.Lock, needs.LockFor)
	if err == nil {
		t.undo = append(t.undo, func() error { _ = lock.Close(); return nil })
	}
	return err
}

// Homes are the folders that a launch makes for its child. They outlast a launch that is killed,
// so they are made last: when nothing refuses it any more, and a deputy has caught its signals.
type Homes struct {
	Scratch Scratch
	Cache   Cache
	Private Private
}

// Make makes those that are named. Only the scratch home is removed again.
func (h Homes) Make() (remove func() error, err error) {
	t := new(taker)
	if err = h.Cache.make(); err == nil {
		err = h.Private.make(t)
	}
	if err == nil && h.Scratch != "" {
		if err = h.Scratch.make(); err == nil {
			t.undo = append(t.undo, h.Scratch.remove)
		}
	}
	if err != nil {
		_ = t.release() // the first error says more
	}
	return t.release, err
}
