package paths

import (
	"maps"
	"slices"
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
	Private   bool     // so does the one of this name
	Watched   []Rule
	Nested    bool // the child may make namespaces
	Network   bool // the child has one of its own

	// With a private home or Private, these are set too.
	Path  []string // the child's PATH
	State string   // hermex's own folder, which the launch makes
	Home  string   // the folder that takes the place of the first of Homes, or ""
	// Temporary has the folders that take the place of /tmp and /var/tmp. Without them, those are in memory.
	Temporary map[string]string
}

// A Furnished is a folder of hermex's own that the child has in the place of another, and the
// mount points and links that it needs inside. Their paths are relative to it.
type Furnished struct {
	Folder string
	Steps  []mounts.Step
}

// Preparations are what a view needs on the host.
type Preparations struct {
	Folders []Furnished
	Marks   map[string]bool // empty files to have, or not to have
}

// Clone shares nothing with p.
func (p Preparations) Clone() Preparations {
	clone := Preparations{Marks: maps.Clone(p.Marks)}
	for _, f := range p.Folders {
		clone.Folders = append(clone.Folders, Furnished{f.Folder, slices.Clone(f.Steps)})
	}
	return clone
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
	Own              bool // the child has a folder of its own there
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
	// Preparations follows LayOut.
	Preparations() Preparations
	// Watched lists the paths that the view has left writable for git's sake, and that are to be watched.
	Watched() []Rule
	// InMemory lists the folders that the child has new ones of, which end with it.
	InMemory() []string
	// InOwnFolder reports whether the child has a file of its own at a path.
	InOwnFolder(file string) bool

	// CouldReplace and Places are for a child that may make namespaces.
	CouldReplace(file string) bool
	Places() (moved func() []string)

	// Watch starts to follow the files for a child that runs. The View stays as it is.
	Watch() *Watch
	// Review is for the end of a launch. The Watch may be nil.
	Review(began time.Time, later *Watch, status int) fault.Warnings
	// Foresee refuses a command that would lose work at a protection, and that nothing inside the view can stop.
	Foresee(dir string) error
	// Obstacles is for the end of a launch too. It takes the child's environment.
	Obstacles(env []string, failed bool) fault.Warnings
}
