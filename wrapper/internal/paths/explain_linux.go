package paths

import (
	"cmp"
	"slices"
	"strings"
)

// This file says which rule has given a path its state.

func stateOf(s *stateMap, file string) Entry {
	t := s.resolve(file)
	for _, link := range t.links {
		// A link in a hidden folder is there only if a rule shows the path through it.
		if n := s.nodeAt(link); n != nil && n.State == Hidden && !slices.ContainsFunc(s.matches, func(m match) bool { return m.State != Hidden && slices.Contains(m.links, link) }) {
			return entry(s, n)
		}
	}
	if n := s.nodeAt(t.real); n != nil {
		return entry(s, n)
	}
	return Entry{}
}

func entry(s *stateMap, n *node) Entry {
	e := Entry{Path: n.real, State: n.State, Exists: true, BuiltIn: n.BuiltIn, Rule: n.describe()}
	e.Secret = slices.ContainsFunc(slices.Concat(s.Extras, s.Keys), func(x Extra) bool { return x.Path == n.named && x.State == Hidden })
	if e.Own = n.own; !n.fixed && !n.own {
		e.Hint = [...]string{Hidden: "--read-only ", ReadOnly: "--writable ", Writable: "--read-only "}[n.State] + n.real
	}
	return e
}

func entries(s *stateMap, rules []*rule) (list []Entry) {
	for _, n := range s.sortedNodes() {
		if !n.derived || n.changes() {
			list = append(list, entry(s, n))
		}
	}
	matched := map[*rule]bool{}
	for _, m := range s.matches {
		if matched[m.rule] = true; m.kind == 0 && (!m.BuiltIn || m.Pattern[0] != '$') && !m.derived && !m.lifts {
			list = append(list, Entry{Path: m.real, State: m.State, BuiltIn: m.BuiltIn, Rule: m.describe()})
		}
	}
	for _, r := range rules {
		if !matched[r] && !r.exception && !r.findsGit() && strings.Contains(r.Pattern, "*") {
			list = append(list, Entry{Path: r.Pattern, State: r.State, BuiltIn: r.BuiltIn, Rule: r.describe()})
		}
	}
	slices.SortStableFunc(list, func(a, b Entry) int { return cmp.Compare(a.Path, b.Path) })
	return list
}
