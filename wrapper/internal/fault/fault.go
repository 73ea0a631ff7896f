// Package fault is the error that every layer of hermex returns.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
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
	e.Err = cause
	return e
}

// At returns a copy with the place of the error in front of its cause.
func (e *Error) At(place string) *Error {
	return &Error{Message: place + ": " + e.Message, Hint: e.Hint, Status: e.Status, Err: e.Err}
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
