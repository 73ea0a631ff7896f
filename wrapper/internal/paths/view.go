package paths

import (
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// A Site is all that a view is worked out from. Its paths are absolute.
type Site struct {
	Rules     []Rule
	Workspace string
	Homes     []string // the caller's, then the account's
	Getenv    func(name string) string
	Extras    []Extra
	Keys      []Extra  // files that sealed hides beside its own list, and that a later rule can show
	Args      []string // the child's, if it is known
	Sealed    bool     // the built-in profile of that name applies, which also knows about git
}

// An Extra is a path that a launch itself has a use for. No rule changes its state, but a
// read-only one stays hidden where it is hidden. A writable one need not exist yet.
type Extra struct {
	Path  string
	State State
	About string
}

// An Entry explains one path.
type Entry struct {
	Path, Rule, Hint string
	State            State
	Exists, BuiltIn  bool
	Secret           bool // the site hides it as the source of one
}

// A View is how a child sees the files.
type View interface {
	// StateOf returns the state of what an absolute path leads to, and the rule for it.
	StateOf(file string) Entry
	// Entries explains every rule, in the order of the paths.
	Entries() []Entry
	// LayOut appends the mounts.
	LayOut(steps *mounts.View)
	Warnings() []*fault.Error

	// Watch starts to follow the files for a child that runs. The View stays as it is.
	Watch() *Watch
	// Review is for the end of a launch. The Watch may be nil.
	Review(began time.Time, later *Watch, status int) fault.Warnings
	// Foresee refuses a command that would lose work at a protection, and that nothing inside the view can stop.
	Foresee(dir string) error
	// Obstacles is for the end of a launch too. It takes the child's environment.
	Obstacles(env []string, failed bool) fault.Warnings
}
