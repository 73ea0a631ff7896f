package wrapper

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Request is one launch. It needs exactly one of Argv, Execline and Sh.
type Request struct {
	Argv     []string // a program and its arguments; nothing is interpreted
	Execline string   // a script for the execlineb on the profile's PATH
	Sh       string   // a script for the sh on the profile's PATH

	// Env is the untrusted layer. A name that the profile's settable does not grant refuses the launch.
	Env map[string]string

	Dir string // empty takes the profile's dir, or else the caller's

	// Standard input is Stdin, or Secret, or the profile's stdin_file or stdin_credential, or
	// else empty. A request with the Secret in its command or Env is refused.
	Stdin  io.Reader
	Secret *Secret

	// A stream with a nil writer is captured in the Result.
	Stdout, Stderr io.Writer
	// OutputLimit bounds each captured stream, in bytes. Zero means 1 MiB.
	OutputLimit int

	// Timeout can only shorten the profile's. Zero leaves that as it is.
	Timeout time.Duration

	Runner Runner // nil is [Local]
}

// A Result is how a launch ended.
type Result struct {
	Exit
	TimedOut bool

	// What was captured. Past the limit, each holds the first half and the last half of it, and
	// the count says how many bytes were cut from between them.
	Stdout, Stderr       []byte
	StdoutCut, StderrCut int64
}

// Err is nil if the child exited with status 0 in time.
func (r *Result) Err() error {
	switch {
	case r.TimedOut:
		return errors.New("timed out")
	case r.Signal != 0:
		return fmt.Errorf("killed by %s", r.SignalName())
	case r.ExitCode != 0:
		return fmt.Errorf("exit status %d", r.ExitCode)
	}
	return nil
}

// An Explanation is what a launch would do. Of the values it holds only PATH and the locale.
type Explanation struct {
	Manifest  string            `json:"manifest"` // empty for none
	Profile   string            `json:"profile"`
	Variables []policy.Decision `json:"variables"` // sorted by name
	Path      []string          `json:"path"`
	Locale    string            `json:"locale"`            // the child's LC_ALL, if it has one
	Shield    string            `json:"shield"`            // "on", "off", or "unavailable: " and why
	Program   string            `json:"program,omitempty"` // the file that would run
}
