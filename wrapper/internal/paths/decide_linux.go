package paths

import (
	"cmp"
	"slices"
	"strings"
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

// nodeAt returns the most specific node for a real path, or nil.
func (s *survey) nodeAt(file string) *node {
	for ; ; file = parent(file) {
		if n := s.nodes[file]; n != nil || file == "/" {
			return n
		}
	}
}

func (s *survey) ruleAt(file string) *rule {
	if n := s.nodeAt(file); n != nil {
		return n.rule
	}
	return nil
}

func (s *survey) stateAt(file string) State {
	if n := s.nodeAt(file); n != nil {
		return n.State
	}
	return Writable
}

// mayRename reports whether the child could rename or replace a path, if nothing were mounted on it.
func (s *survey) mayRename(file string) bool {
	folder := parent(file)
	if s.stateAt(folder) != Writable {
		return false
	}
	may, known := s.changeable[folder]
	if !known {
		may = mayChange(folder)
		s.changeable[folder] = may
	}
	return may
}

// decide gives each path that exists its state. A link that a child could have made shows nothing,
// so a first round finds where a child may write, in doubt for the child.
func (s *survey) decide() {
	slices.SortStableFunc(s.matches, func(a, b match) int { return cmp.Or(comparePaths(a.real, b.real), a.rank-b.rank) })
	doubted := map[string]bool{}
	if slices.ContainsFunc(s.matches, func(m match) bool { return len(m.links) > 0 && m.State != Hidden && !m.narrows }) {
		s.fold(func(m *match) (use, narrows bool) { return len(m.links) == 0 || m.State == Writable, m.narrows })
		for _, m := range s.matches {
			doubted[m.named] = doubted[m.named] || slices.ContainsFunc(m.links, s.mayRename)
		}
	}
	s.fold(func(m *match) (use, narrows bool) { return true, m.narrows || doubted[m.named] })
	for _, m := range s.matches {
		if doubted[m.named] && m.kind != 0 && !m.BuiltIn && !m.lifts && s.stateAt(m.real) > m.State {
			s.warn("name "+m.real+" itself, if you mean that", "%s stays %s: it leads through a link that the child can change", m.named, s.stateAt(m.real))
		}
	}
}

// fold goes through the matches from the root down, and at each path from the lowest rank up.
func (s *survey) fold(judge func(*match) (use, narrows bool)) {
	s.nodes = make(map[string]*node, len(s.nodes))
	for i := range s.matches {
		m := &s.matches[i]
		use, narrows := judge(m)
		if !use || m.kind == 0 {
			continue
		}
		now := s.nodeAt(m.real)
		if m.shows && (now == nil || !now.veils) || m.lifts && (now == nil || !now.BuiltIn || now.State != ReadOnly) {
			continue
		}
		if now != nil && m.State < now.State {
			builtInHides := now.BuiltIn && now.State == Hidden && !now.veils
			if narrows || m.yields && !now.BuiltIn || m.BuiltIn && builtInHides && !m.exception || m.exception && !builtInHides {
				continue
			}
		} else if m.exception || m.veils && !m.own && now != nil && now.State == Hidden && !now.veils {
			continue
		}
		s.set(*m)
	}
}

func (s *survey) set(m match) *node {
	n := &node{match: m}
	if m.real != "/" {
		n.around = s.stateAt(parent(m.real))
	}
	s.nodes[m.real] = n
	return n
}

// sortedNodes has each folder before what is in it.
func (s *survey) sortedNodes() []*node {
	list := make([]*node, 0, len(s.nodes))
	for _, n := range s.nodes {
		list = append(list, n)
	}
	slices.SortFunc(list, func(a, b *node) int { return comparePaths(a.real, b.real) })
	return list
}

// holdsHome reports whether a folder is a home or lies above one.
func (s *survey) holdsHome(folder string) bool {
	return folder == "/" || slices.ContainsFunc(s.homes, func(home string) bool { return Within(home, folder) })
}

func relative(file, folder string) string {
	return strings.TrimPrefix(file[len(folder):], "/")
}
