package paths

import (
	"cmp"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// A node is a path that has a state of its own.
type node struct {
	match
	around State  // the state of the folder that it is in
	opaque bool   // git may come upon it, so its mask must be one that git cannot add
	text   string // what any other mask holds, or a read-only file in place of its own content
}

// changes reports whether the node needs a mount.
func (n *node) changes() bool { return n.State != n.around || n.text != "" || n.own || n.walls }

// covers reports whether a node has a mount that can be made again from inside the view.
func (n *node) covers() bool { return n.State > n.around || n.text != "" }

// cover returns the one step that takes from a node what the folder around it allows.
func (n *node) cover() mounts.Step {
	switch {
	case n.State == ReadOnly && n.text == "":
		return mounts.Step{Op: mounts.ReadOnly, Path: n.real}
	case n.isFolder():
		return mounts.Step{Op: mounts.Hide, Path: n.real}
	case n.opaque:
		return mounts.Step{Op: mounts.Mask, Path: n.real}
	}
	return mounts.Step{Op: mounts.Replace, Path: n.real, Text: n.text}
}

// comparePaths puts a folder directly before all that is in it.
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}
