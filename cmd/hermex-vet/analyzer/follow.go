package analyzer

import (
	"go/ast"
	"slices"

	"golang.org/x/tools/go/cfg"
)

// An effect is something that code does to a Cmd.
type effect uint8

const (
	harmless effect = iota
	applies
	starts
	escapes // goes where it cannot be followed, such as a channel or the caller
	shares  // can be reached by unknown code, but is still followed here
	setsEnv
	setsFiles  // replaces ExtraFiles as a whole
	editsFiles // changes ExtraFiles and keeps what was in it, as append does
)

type event struct {
	effect effect
	node   ast.Node
}

// A state is what is known of one Cmd at one point of one path.
type state struct {
	holders []place
	applied bool
	padded  bool // ExtraFiles holds what Apply put there; Command leaves it to the caller
	shared  bool
	inert   bool // it stands for a process or a failure, and cannot be started
}

func (s state) equal(t state) bool {
	return s.applied == t.applied && s.padded == t.padded && s.shared == t.shared && s.inert == t.inert &&
		len(s.holders) == len(t.holders) &&
		!slices.ContainsFunc(s.holders, func(p place) bool { return !slices.Contains(t.holders, p) })
}

// A result sums up all the paths from an origin.
type result struct {
	leak           event // the first start or escape without Apply
	reachesApply   bool  // on some path
	endsUnapplied  bool  // some path succeeds without Apply
	becomesInert   bool  // on some path
	staysPathless  bool  // it has no Path, and no code gets the chance to give it one
	returnsApplied bool
	returnsPadded  bool
	earlyWrites    []effect // the kinds of change to Env and ExtraFiles before Apply
	lateWrites     []write  // the changes to them after Apply
}

// A write is a change that undoes part of what Apply did, and the point from which to follow the Cmd on.
type write struct {
	effect effect
	origin
}

func (r *result) safe() bool { return r.reachesApply && r.leak.effect == harmless }

func (r *result) neverStarts() bool {
	return (r.becomesInert || r.staysPathless) && r.leak.effect == harmless
}

// maxStates bounds the work for each block, since aliases that are made on
// independent branches multiply. Past it, the Cmd counts as escaped.
const maxStates = 256

// follow walks every path of fn that leads on from o.
func (c *checker) follow(fn *function, o origin) *result {
	w := &walker{checker: c, fn: fn, result: &result{becomesInert: o.inert}}
	first, index := fn.locate(o.node)
	if first == nil {
		return w.result
	}

	w.result.staysPathless = o.pathless

	seen := map[*cfg.Block][]state{}
	var visit func(b *cfg.Block, steps []ast.Node, s state)
	visit = func(b *cfg.Block, steps []ast.Node, s state) {
		w.state = s
		for _, step := range steps {
			w.exec(step)
			// In a loop, the origin's next turn makes another Cmd.
			w.origin = origin{}
			if ret, ok := step.(*ast.ReturnStmt); ok && !w.applied && !c.fails(b, ret) {
				w.result.endsUnapplied = true
				if w.shared {
					w.leaks(shares, ret)
				}
			}
		}
		s = w.state
		for _, next := range b.Succs {
			switch {
			case slices.ContainsFunc(seen[next], s.equal):
			case len(seen[next]) == maxStates:
				w.state = s
				w.record(escapes, fn.body)
			default:
				seen[next] = append(seen[next], s)
				visit(next, next.Nodes, s)
			}
		}
	}
	if o.node != nil {
		w.origin = o
	}
	visit(first, first.Nodes[index:], o.state)
	return w.result
}

// record notes that n has an effect on the Cmd.
func (w *walker) record(e effect, n ast.Node) {
	switch e {
	case harmless:
	case applies:
		if !w.uncertain {
			w.applied, w.padded, w.result.reachesApply = true, true, true
		}
	case shares:
		w.shared, w.result.staysPathless = true, false
	case starts, escapes:
		if !w.applied {
			w.leaks(e, n)
		}
	case setsEnv, setsFiles, editsFiles:
		switch {
		case !w.applied:
			if !slices.Contains(w.result.earlyWrites, e) {
				w.result.earlyWrites = append(w.result.earlyWrites, e)
			}
		case e == setsEnv || w.padded:
			w.result.lateWrites = append(w.result.lateWrites, write{e, origin{node: n, state: state{holders: w.holders}}})
		}
		if e == setsFiles && !w.uncertain {
			w.padded = false
		}
	}
}

// leaks keeps the first leak. A definite one replaces one through sharing.
func (w *walker) leaks(e effect, n ast.Node) {
	if w.inert {
		return
	}
	if old := w.result.leak.effect; old == harmless || old == shares && e != shares {
		w.result.leak = event{e, n}
	}
}
