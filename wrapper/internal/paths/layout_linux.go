package paths

import (
	"maps"
	"os"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// toPin lists what a child could move so that the next launch finds nothing to protect: the
// folders above each mount, and the links by which the rules lead there.
func toPin(s *stateMap, changing []*node) []string {
	pinned := map[string]bool{}
	pinUp := func(file string) {
		for ; file != "/"; file = parent(file) {
			if _, seen := pinned[file]; seen {
				return
			}
			n := s.nodes[file]
			pinned[file] = (n == nil || !n.changes()) && s.mayRename(file)
		}
	}
	for _, n := range changing {
		pinUp(n.real)
	}
	for _, anchor := range s.anchors {
		pinUp(anchor)
	}
	for _, m := range s.matches {
		if m.kind != 0 && m.State != Writable {
			for _, link := range m.links {
				pinUp(link)
			}
		}
	}
	maps.DeleteFunc(pinned, func(_ string, needed bool) bool { return !needed })
	return slices.SortedFunc(maps.Keys(pinned), comparePaths)
}

// layOut appends the steps that give every node its state, and returns the folders that they need prepared.
//
// A mount point is a boundary for rename(2) and link(2). So the pins go on the host's tree, and a
// copy of that tree from before them goes on top. Its paths stay pinned, and it has no boundary.
func layOut(v *mounts.View, s *stateMap, trees []*workTree, overGit []mounts.Step) (furnished []Furnished) {
	var forGit []mounts.Step
	for _, t := range trees {
		forGit = append(forGit, t.steps...)
	}
	nodes := slices.DeleteFunc(s.sortedNodes(), func(n *node) bool { return !n.changes() })
	copies := map[string]bool{}
	for _, n := range nodes {
		if n.State < n.around {
			copies[n.real] = true
		}
	}
	var pins []string
	for _, pin := range toPin(s, nodes) {
		above := pin
		for above != "/" && !copies[above] {
			above = parent(above)
		}
		if !copies[above] {
			if above = parent(pin); above == "/" { // a process would not see a copy on top of its root
				if _, err := os.Readlink(pin); err == nil && s.Nested { // bubblewrap fails at a mount on a link
					continue
				}
				above = pin
			}
			copies[above] = true
			nodes = append(nodes, &node{match: match{rule: new(rule), target: target{real: above}}})
		}
		if above != pin {
			pins = append(pins, pin)
		}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return comparePaths(a.real, b.real) })
	for _, n := range nodes {
		if copies[n.real] {
			v.Add(mounts.Keep, n.real, "")
		}
	}
	for _, pin := range pins {
		v.Add(mounts.Pin, pin, "")
	}
	furniture := furnish(s, forGit, nodes)
	own := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.source == "" })
	for _, n := range own {
		v.Add(mounts.Keep, n.source, "")
	}
	for _, n := range nodes {
		switch {
		case copies[n.real]:
			if v.Add(mounts.Attach, n.real, ""); n.State == ReadOnly {
				v.Add(mounts.Freeze, n.real, "")
			}
		case n.State == ReadOnly && n.real == "/":
			v.Add(mounts.Freeze, n.real, "")
		case n.own && n.source == "":
			v.Add(mounts.Fresh, n.real, "")
			for _, step := range furniture[n] {
				v.Add(step.Op, step.Path, step.Text)
			}
		case len(furniture[n]) == 0:
			step := n.cover()
			v.Add(step.Op, step.Path, step.Text)
		default:
			v.Add(mounts.Hollow, n.real, "")
			for _, step := range furniture[n] {
				v.Add(step.Op, step.Path, step.Text)
			}
			v.Add(mounts.Freeze, n.real, "")
		}
	}
	for _, step := range forGit {
		if step.Op == mounts.Mask {
			v.Add(step.Op, step.Path, "")
		}
	}
	for _, step := range overGit {
		v.Add(step.Op, step.Path, step.Text)
	}
	for _, n := range slices.Backward(own) {
		furnished = append(furnished, swap(v, s, n, furniture[n]))
	}
	return furnished
}

// swap puts a folder that children can change over a hidden one, and moves what shows in there on top.
// That comes last and moves finished trees, so no link that a child makes meanwhile can lead a mask astray.
func swap(v *mounts.View, s *stateMap, own *node, furniture []mounts.Step) Furnished {
	var shown []string
	furnished := Furnished{Folder: own.source}
	for _, step := range furniture {
		if n := s.nodes[step.Path]; n != nil && n.changes() {
			shown = append(shown, n.real)
			v.Add(mounts.Keep, n.real, "")
		}
		step.Path = relative(step.Path, own.real)
		furnished.Steps = append(furnished.Steps, step)
	}
	v.Add(mounts.Attach, own.real, own.source)
	for _, file := range shown {
		v.Add(mounts.Attach, file, "")
	}
	return furnished
}

// furnish lists what each hidden folder needs so that the paths that show inside it can be
// reached: their mount points, the links that their rules go through, and the folders on the way.
func furnish(s *stateMap, forGit []mounts.Step, nodes []*node) map[*node][]mounts.Step {
	all, made := map[*node][]mounts.Step{}, map[string]bool{}
	var place func(op mounts.Op, file, text string) *node
	place = func(op mounts.Op, file, text string) (hidden *node) {
		if hidden = s.nodes[parent(file)]; hidden == nil || !hidden.changes() {
			hidden = place(mounts.Folder, parent(file), "")
		}
		if !made[file] {
			made[file], all[hidden] = true, append(all[hidden], mounts.Step{Op: op, Path: file, Text: text})
		}
		return hidden
	}
	for _, n := range nodes {
		if n.around == Hidden && n.isFolder() {
			place(mounts.Folder, n.real, "")
		} else if n.around == Hidden {
			place(mounts.File, n.real, "")
		}
	}
	for _, m := range s.matches {
		for _, link := range s.shownLinks(m) {
			if text, err := os.Readlink(link); err == nil && s.stateAt(link) == Hidden {
				place(mounts.Link, link, text)
			}
		}
	}
	for _, step := range forGit {
		switch step.Op {
		case mounts.Mask:
			place(mounts.File, step.Path, "")
		case mounts.Link, mounts.Folder:
			place(step.Op, step.Path, step.Text)
		}
	}
	return all
}
