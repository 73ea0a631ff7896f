package redact

import (
	"bytes"
	"slices"
	"sort"
)

// state is the index of a node.
type state int32

const (
	root state = 0

	// Nodes come in pages so that growth neither copies them nor moves them.
	pageSize = 512
	// maxNodes is how many nodes, about 5 MiB of them, are kept from one match to the next.
	maxNodes = 1 << 17
)

// automaton is an Aho-Corasick automaton that makes each node when the stream first reaches it.
// Made in advance, it would slow every launch and take a gigabyte for the forms of a large secret.
type automaton struct {
	forms  []form
	pages  []*[pageSize]node
	labels []byte     // This is the last byte of each node's text.
	starts [256]state // This is the step from the root for each byte.
}

// node stands for a text: the first depth bytes of each of forms[lo:hi].
type node struct {
	lo, hi, depth int32

	// Each of these is the longest suffix of the text that has some property, or root.
	fail  state // It is a node, and shorter than the text.
	match state // It is a whole form.
	open  state // More bytes could make a form of it.
	long  state // It is open, and gives away too much to be shown.

	first    state // The children are neighbours, and start here.
	children int16
	ready    bool // The fields after depth are set.
	masked   bool // The text is a whole form, with at most line ends after it.
}

func newAutomaton(forms []form) *automaton {
	a := &automaton{forms: forms}
	a.add(node{hi: int32(len(forms)), ready: true}, 0)
	a.branch(a.at(root))
	for child := range state(a.at(root).children) {
		a.starts[a.labels[child+1]] = a.enter(child+1, root)
	}
	return a
}

func (a *automaton) at(s state) *node { return &a.pages[uint32(s)/pageSize][uint32(s)%pageSize] }

func (a *automaton) depth(s state) int { return int(a.at(s).depth) }

func (a *automaton) secret(s state) int { return a.forms[a.at(s).lo].secret }

func (a *automaton) add(n node, label byte) {
	if len(a.labels)%pageSize == 0 {
		a.pages = append(a.pages, new([pageSize]node))
	}
	*a.at(state(len(a.labels))) = n
	a.labels = append(a.labels, label)
}

// step returns the longest suffix, of the text of s followed by c, that starts a form.
func (a *automaton) step(s state, c byte) state {
	for s != root {
		n := a.at(s)
		// Most nodes have one child, and comparing its label is cheaper than a search.
		if n.children == 1 && a.labels[n.first] == c {
			return a.enter(n.first, s)
		}
		if n.children > 1 {
			if i := bytes.IndexByte(a.labels[n.first:n.first+state(n.children)], c); i >= 0 {
				return a.enter(n.first+state(i), s)
			}
		}
		s = n.fail
	}
	return a.starts[c]
}

func (a *automaton) enter(s, parent state) state {
	if !a.at(s).ready {
		a.prepare(s, parent)
	}
	return s
}

func (a *automaton) prepare(s, parent state) {
	n, c := a.at(s), a.labels[s]
	if parent != root {
		n.fail = a.step(a.at(parent).fail, c)
	}
	fail := a.at(n.fail)
	n.match, n.open, n.long = fail.match, fail.open, fail.long
	n.masked = a.at(parent).masked && (c == '\r' || c == '\n')
	if a.isWhole(n) {
		n.match, n.masked = s, true
	}
	a.branch(n)
	if n.children > 0 {
		n.open = s
		if !n.masked && a.isLong(n) {
			n.long = s
		}
	}
	n.ready = true
}

// isWhole looks at the first form only, because a form sorts before those that it is a prefix of.
func (a *automaton) isWhole(n *node) bool {
	return n.lo < n.hi && len(a.forms[n.lo].text) == int(n.depth)
}

// isLong reports whether a prefix is long enough to be a secret itself, or is most of one.
func (a *automaton) isLong(n *node) bool {
	return n.depth >= MinLength ||
		slices.ContainsFunc(a.forms[n.lo:n.hi], func(f form) bool { return len(f.text) < 2*int(n.depth) })
}

// branch gives n a child for each byte that can follow its text.
func (a *automaton) branch(n *node) {
	n.first = state(len(a.labels))
	lo := n.lo
	if a.isWhole(n) {
		lo++
	}
	for lo < n.hi {
		rest := a.forms[lo:n.hi]
		c := rest[0].text[n.depth]
		hi := lo + int32(sort.Search(len(rest), func(i int) bool { return rest[i].text[n.depth] > c }))
		a.add(node{lo: lo, hi: hi, depth: n.depth + 1}, c)
		n.children++
		lo = hi
	}
}
