// Package mounts gives a process a view of the files that is its own. A view is a list of steps,
// which become a list of system calls before any fork, so that a forked process or a stub
// without a runtime can make them.
package mounts

// An Op is what a step does with its path.
type Op byte

// The steps of a view come in the order of these groups.
const (
	// Join enters the namespace of a [Network]. The path says which: "user" or "net".
	Join Op = 'J'
	// User enters a new user namespace, for a process that may not mount.
	User Op = 'U'
	// Unlink enters a new network namespace. It is only ever tried.
	Unlink Op = 'u'
	// Begin enters a mount namespace, from which nothing gets back to the host.
	Begin Op = 'N'
	// Mend takes the place of User and Begin in a process that has stayed in a view, and adds to it.
	Mend Op = 'M'

	// Keep takes a copy of a tree as it is at this step, for Attach.
	Keep Op = 'k'
	// Pin makes a mount point of a path, which can then be neither renamed nor removed. That holds
	// under a copy that is attached above it too, where the pin does not get in the way of rename(2).
	Pin Op = 'p'

	// Attach puts the copy from Keep in its place, or with a text the copy of that path.
	Attach Op = 'a'
	// Freeze makes a mount and those below it read-only.
	Freeze Op = 'z'
	// ReadOnly puts a read-only copy of a tree in its place.
	ReadOnly Op = 'r'
	// Hide puts an empty, read-only folder in a folder's place.
	Hide Op = 'h'
	// Hollow is Hide for a folder that Folder, File and Link fill before it is frozen.
	Hollow Op = 'H'
	// Fresh is Hollow for a temporary folder, which stays writable.
	Fresh Op = 'T'
	// Folder makes a folder.
	Folder Op = 'd'
	// File makes a file with the step's text. A script can be run.
	File Op = 'f'
	// Link makes a symbolic link to the step's text.
	Link Op = 'l'
	// Replace puts a read-only file with the step's text in a file's place.
	Replace Op = 'w'
	// Mask puts a socket that nobody listens on in a file's place. It cannot be opened, and git cannot add it.
	Mask Op = 'm'

	// Enter changes to a folder, since the old working directory is below the mounts.
	Enter Op = 'c'
	// Share has the mounts that are added later reach the namespaces that the child makes.
	Share Op = 'S'
	// Lock keeps the process from leaving the view. Its text can have the letters below.
	Lock Op = 'L'
)

// These letters in the text of a Lock close more, or less.
const (
	Keyrings   = "k" // the kernel's
	OtherLinks = "l" // the ways out of a network namespace
	Nesting    = "n" // it leaves namespaces open
)

// ForAll starts the text of a file that every user may read. Any other is its owner's alone, as a key file has to be.
const ForAll = "# hermex supplies this file.\n"

// A Network is the descriptors of a network namespace and of the user namespace that owns it. The second may be 0.
type Network struct{ Net, User int }

// A Step is one change.
type Step struct {
	Op         Op
	Path, Text string
}

// A View is steps as strings, which is how they travel to a keeper.
type View []string

// Add appends a step.
func (v *View) Add(op Op, path, text string) { *v = append(*v, string(rune(op))+path, text) }

// Len is the number of steps.
func (v View) Len() int { return len(v) / 2 }

// Step returns the step at an index.
func (v View) Step(i int) Step {
	if v[2*i] == "" {
		return Step{}
	}
	return Step{Op(v[2*i][0]), v[2*i][1:], v[2*i+1]}
}

// NeedsOneThread reports whether the view has a user namespace, which a process with threads cannot enter.
func (v View) NeedsOneThread() bool {
	return v.Len() > 0 && (v.Step(0).Op == User || v.Step(0) == Step{Op: Join, Path: "user"})
}
