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
)

type event struct {
	effect effect
	node   ast.Node
}

// A state is what is known of one Cmd at one point of one path.
type state struct {
	holders []place
	applied bool
	shared  bool
}

func (s state) equal(t state) bool {
	return s.applied == t.applied && s.shared == t.shared && len(s.holders) == len(t.holders) &&
		!slices.ContainsFunc(s.holders, func(p place) bool { return !slices.Contains(t.holders, p) })
}

// A result sums up all the paths from an origin.
type result struct {
	leak           event // the first start or escape without Apply
	reachesApply   bool  // on some path
	endsUnapplied  bool  // some path succeeds without Apply
	returnsApplied bool
	earlyWrite     bool     // Env is changed before Apply
	lateWrites     []origin // the changes to Env after Apply
}

func (r *result) safe() bool { return r.reachesApply && r.leak.effect == harmless }

// maxStates bounds the work for each block, since aliases that are made on
// independent branches multiply. Past it, the Cmd counts as escaped.
const maxStates = 256

// follow walks every path of fn that leads on from o.
func (c *checker) follow(fn *function, o origin) *result {
	w := &walker{checker: c, fn: fn, result: new(result)}
	first, index := fn.locate(o.node)
	if first == nil {
		return w.result
	}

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
	visit(first, first.Nodes[index:], state{holders: o.holders, applied: o.applied})
	return w.result
}

// record notes that n has an effect on the Cmd.
func (w *walker) record(e effect, n ast.Node) {
	switch e {
	case harmless:
	case applies:
		if !w.uncertain {
			w.applied, w.result.reachesApply = true, true
		}
	case shares:
		w.shared = true
	case starts, escapes:
		if !w.applied {
			w.leaks(e, n)
		}
	case setsEnv:
		if w.applied {
			w.result.lateWrites = append(w.result.lateWrites, origin{node: n, holders: w.holders})
		} else {
			w.result.earlyWrite = true
		}
	}
}

// leaks keeps the first leak. A definite one replaces one through sharing.
func (w *walker) leaks(e effect, n ast.Node) {
	if old := w.result.leak.effect; old == harmless || old == shares && e != shares {
		w.result.leak = event{e, n}
	}
}
