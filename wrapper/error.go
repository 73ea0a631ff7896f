package wrapper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/capture"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// An Error is why nothing was started: a cause and its fix. Beside a [Result] it is what failed
// around a child that did run, such as a writer. No part of it holds a variable's value.
// The packages manifest, policy and systemd return it too.
type Error struct {
	Message string // the cause, on one line
	Hint    string // the fix, on one line

	// Status is the exit status that the command line gives it: 127 if the program was not found,
	// 126 if it cannot be run, 124 if the time-out passed before it could start, and else 125.
	Status int

	Err error `json:"-"` // what lies behind it, such as an error of the system; may be nil

	// OfRequest says that the request is at fault, and not the profile or the machine. Whoever sent it can then follow the hint.
	OfRequest bool `json:"-"`
}

func (e *Error) Error() string { return (*fault.Error)(e).Error() }

// Unwrap returns Err.
func (e *Error) Unwrap() error { return e.Err }

// Is keeps the checks that callers of os/exec make working: status 127 is exec.ErrNotFound, and
// 126 is fs.ErrPermission.
func (e *Error) Is(target error) bool {
	return e.Status == fault.NotFound && target == exec.ErrNotFound ||
		e.Status == fault.NotRunnable && target == fs.ErrPermission
}

// WithStatus sets Status, and returns e.
//
// Deprecated: Set the field.
func (e *Error) WithStatus(status int) *Error {
	e.Status = status
	return e
}

func init() {
	fault.ToPublic = func(e *fault.Error) error { return (*Error)(e) }
	fault.FromPublic = func(err error) *fault.Error {
		var e *Error
		errors.As(err, &e)
		return (*fault.Error)(e)
	}
}

// An ExitError is a child that ran and did not succeed. See [Result.Err].
type ExitError struct {
	Program  string // its name, without a folder
	Exit            // the exit status or the signal
	TimedOut bool   // with errors.Is, it is then context.DeadlineExceeded

	// Stderr has the last five lines of the captured standard error, up to 1,000 bytes. The launch's secrets
	// are redacted in it, however short they are, and whether or not the profile has redact.
	Stderr string
}

func (e *ExitError) Error() string {
	how := fmt.Sprint("exit status ", e.ExitCode)
	if e.TimedOut {
		how = "timed out"
	} else if e.Signal != 0 {
		how = "killed by " + e.SignalName()
	}
	if e.Stderr != "" {
		how += ": " + strings.ReplaceAll(e.Stderr, "\n", "; ")
	}
	if e.Program == "" {
		return how
	}
	return e.Program + ": " + how
}

// Unwrap returns context.DeadlineExceeded after a time-out, and else nil.
func (e *ExitError) Unwrap() error {
	if e.TimedOut {
		return context.DeadlineExceeded
	}
	return nil
}

// ErrOutputCut is what a reader of [Process.Stdout] or [Process.Stderr] gets where it has fallen
// more than half of Request.OutputLimit behind. The next Read goes on after the gap.
// It is also behind the error of [Wrapper.Output] for output that is not whole.
var ErrOutputCut = capture.ErrCut

func public(list []*fault.Error) (converted []*Error) {
	for _, e := range list {
		converted = append(converted, (*Error)(e))
	}
	return converted
}
