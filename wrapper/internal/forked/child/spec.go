// Package child turns the calling process into the child. It is the last step of a launch in
// place and of one under a keeper.
package child

import "github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"

// A Spec is a launch with every decision made.
type Spec struct {
	Path   string
	Args   []string
	Env    []string
	Dir    string
	KeepFD []int
	Ignore []int // signal numbers
	Shield int   // the Landlock ABI to use; 0 for no shield

	View    mounts.View // empty for the host's
	Sealed  bool        // the shield also closes abstract sockets
	Signals bool        // it lets signals out
	Nested  bool        // the child may make namespaces, and mount in them
	Network bool        // the child is in a network of its own, which the shield keeps it from changing

	// OwnPID names the variables of Env in which [PID] stands for the child's pid. It needs a keeper.
	OwnPID []string
}

// PID is as long as the longest pid, so that one always fits in its place.
const PID = "(child's pid)"

// A Step is the part of a launch that can still fail.
type Step int32

// The steps.
const (
	Streams Step = iota + 1
	Chdir
	Shield
	AppArmor
	Exec
	View // the first step of the view; the others follow
)

// A Failure means that the program never started.
type Failure struct {
	Step Step
	Err  error
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }
