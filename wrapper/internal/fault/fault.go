// Package fault is the error that every layer of hermex returns.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// Exit statuses of a launch that never reached the child.
const (
	Failed      = 125
	NotRunnable = 126
	NotFound    = 127
)

// Error is a cause and its fix. Neither ever holds a variable's value.
type Error struct {
	Message string // the cause, on one line
	Hint    string // the fix, on one line
	Status  int    // the exit status that the command line gives it
}

// New returns an error with status 125.
func New(hint, format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), Hint: hint, Status: Failed}
}

// WithStatus sets the exit status of an error that is being built.
func (e *Error) WithStatus(status int) *Error {
	e.Status = status
	return e
}

func (e *Error) Error() string {
	if e.Hint == "" {
		return e.Message
	}
	return e.Message + " (hint: " + e.Hint + ")"
}

// Is keeps the checks that callers of os/exec already make working.
func (e *Error) Is(target error) bool {
	return e.Status == NotFound && target == exec.ErrNotFound ||
		e.Status == NotRunnable && target == fs.ErrPermission
}

// From returns err as an *Error, without a hint if it had none.
func From(err error) *Error {
	var e *Error
	if errors.As(err, &e) {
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
