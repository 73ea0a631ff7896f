// Package fault is the error that every layer of hermex returns.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Exit statuses of a launch that never reached the child.
const (
	TimedOut    = 124
	Failed      = 125
	NotRunnable = 126
	NotFound    = 127
)

// Error is a cause and its fix. It has the fields of wrapper.Error, which describes them.
type Error struct {
	Message string
	Hint    string
	Status  int
	Err     error

	OfRequest bool
}

// New returns an error with status 125. It wraps the first of args that is an error.
func New(hint, format string, args ...any) *Error {
	e := &Error{Message: fmt.Sprintf(format, args...), Hint: hint, Status: Failed}
	for _, arg := range args {
		if cause, ok := arg.(error); ok {
			return e.Because(cause)
		}
	}
	return e
}

// WithStatus sets the exit status of an error that is being built.
func (e *Error) WithStatus(status int) *Error {
	e.Status = status
	return e
}

// Because sets what an error that is being built wraps. Its text must hold no value either.
func (e *Error) Because(cause error) *Error {
	if e.Err = cause; errors.Is(cause, syscall.EMFILE) { // whatever was being opened is not at fault
		e.Hint = "raise the limit on descriptors, or close some"
	}
	return e
}

// At returns a copy with the place of the error in front of its cause.
func (e *Error) At(place string) *Error {
	placed := *e
	placed.Message = place + ": " + e.Message
	return &placed
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + " (hint: " + e.Hint + ")"
}

func (e *Error) Unwrap() error { return e.Err }

// The type that callers see is declared in package wrapper, so that its documentation shows the
// fields. The packages below it cannot import it, so it sets these two conversions.
var (
	ToPublic   = func(e *Error) error { return e }
	FromPublic = func(error) *Error { return nil }
)

// Public is for what an exported function returns. An error of another type passes through.
func Public(err error) error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // one that is wrapped was made public before
		return ToPublic(e)
	}
	return err
}

// From returns err as an *Error, without a hint if it had none.
func From(err error) *Error {
	var e *Error
	if errors.As(err, &e) {
		return e
	}
	if e := FromPublic(err); e != nil {
		return e
	}
	return New("", "%v", err)
}

// Cause strips the operation and path from an OS error, for a message that already names them.
func Cause(err error) error {
	var path *fs.PathError
	var link *os.LinkError
	switch {
	case errors.As(err, &path):
		return path.Err
	case errors.As(err, &link):
		return link.Err
	}
	return err
}

// Name quotes a name for a message. What follows an = or a NUL could be a value, so it is left out.
func Name(name string) string {
	if i := strings.IndexAny(name, "=\x00"); i >= 0 {
		return strconv.Quote(name[:i+1] + "…")
	}
	return strconv.Quote(name)
}

// OfRequest returns a copy of an error, marked as one that the request has caused. It leaves nil alone.
func OfRequest(err error) error {
	if err == nil {
		return nil
	}
	marked := *From(err)
	marked.OfRequest = true
	return &marked
}

// ErrTimedOut is the cause with which a launch's context ends at its time-out.
var ErrTimedOut = errors.New("timed out")

// Waiting says what a launch was waiting for, if its time-out is behind the error.
func Waiting(ctx context.Context, err error, awaited string) error {
	if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(context.Cause(ctx), ErrTimedOut) {
		return err
	}
	return New("see why it does not come, or give a longer timeout", "timed out while waiting for %s, so nothing was started", awaited).
		WithStatus(TimedOut).Because(context.DeadlineExceeded)
}

// Warnings are causes that stop nothing.
type Warnings []*Error

// Add takes what [New] does, and leaves out what has been said.
func (w *Warnings) Add(hint, format string, args ...any) {
	warning := New(hint, format, args...)
	if !slices.ContainsFunc(*w, func(old *Error) bool { return old.Message == warning.Message }) {
		*w = append(*w, warning)
	}
}

// Clone shares no warning with w.
func (w Warnings) Clone() (list Warnings) {
	for _, warning := range w {
		second := *warning
		list = append(list, &second)
	}
	return list
}
