// Package child turns the calling process into the child. It is the last step of every launch
// on Linux, in place or supervised.
//
// It imports only syscall: see package keeper.
package child

// A Spec is a launch with every decision made.
type Spec struct {
	Path   string
	Args   []string
	Env    []string
	Dir    string
	KeepFD []int
	Ignore []int // signal numbers
	Shield int   // the Landlock ABI to use; 0 for no shield
}

// A Step is the part of a launch that can still fail.
type Step byte

// The steps.
const (
	Chdir Step = iota + 1
	Shield
	Exec
)

// A Failure means that the program never started.
type Failure struct {
	Step Step
	Err  error
}

func (f *Failure) Error() string { return f.Err.Error() }
