package analyzer

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// A walker interprets statements for what they do to one Cmd.
type walker struct {
	*checker
	state
	fn     *function
	origin origin
	result *result

	// uncertain is set in code that may run later or never, such as a closure.
	// Harm done there counts; an Apply or an overwritten variable does not.
	uncertain bool
}

func (w *walker) perhaps(f func()) {
	defer func(old bool) { w.uncertain = old }(w.uncertain)
	w.uncertain = true
	f()
}

// exec interprets one step of the control flow, or the body of a closure.
func (w *walker) exec(step ast.Node) {
	ast.Inspect(step, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.AssignStmt:
			w.assign(n.Lhs, n.Rhs)
		case *ast.ValueSpec:
			var names []ast.Expr
			for _, name := range n.Names {
				names = append(names, name)
			}
			w.assign(names, n.Values)
		case *ast.ReturnStmt:
			w.returns(n, n == step)
		case *ast.SendStmt:
			w.escape(n.Value)
		case *ast.GoStmt:
			w.perhaps(func() { w.eval(n.Call) })
		case *ast.DeferStmt:
			w.perhaps(func() { w.eval(n.Call) })
		case ast.Expr:
			w.eval(n)
		default:
			return true
		}
		return false
	})
}

func (w *walker) escape(e ast.Expr) bool {
	held := len(w.eval(e)) > 0
	if held {
		w.record(escapes, e)
	}
	return held
}

// returns interprets a return statement: the function's own, or a closure's.
func (w *walker) returns(ret *ast.ReturnStmt, own bool) {
	for i, e := range ret.Results {
		if w.escape(e) && own && i == 0 {
			w.returned()
		}
	}
	if !own || len(ret.Results) > 0 {
		return
	}
	for i := range w.fn.sig.Results().Len() {
		if len(w.heldBy(place{root: w.fn.sig.Results().At(i)})) > 0 {
			w.record(escapes, ret)
			if i == 0 {
				w.returned()
			}
		}
	}
}

// returned notes that the Cmd is the function's first result.
func (w *walker) returned() {
	w.result.returnsApplied = w.result.returnsApplied || w.applied
	w.result.returnsPadded = w.result.returnsPadded || w.padded
}

func (w *walker) assign(lhs, rhs []ast.Expr) {
	values := make([][]string, len(lhs))
	for i, e := range rhs {
		values[i] = w.eval(e)
		if _, named := w.placeOf(e); named && len(values[i]) > 0 && isCmd(w.info.TypeOf(e)) {
			// Applying a copy does nothing for the original, nor the reverse.
			w.record(escapes, e)
		}
	}
	for i, target := range lhs {
		if target == w.origin.node && w.origin.name != "" && len(rhs) == 0 {
			values[i] = []string{w.origin.path}
		}
		var value ast.Expr
		if len(rhs) == len(lhs) {
			value = rhs[i]
		}
		w.assignField(target, value)
		w.store(target, values[i])
	}
}

// store makes target hold the Cmd at the given paths, and no longer elsewhere.
func (w *walker) store(target ast.Expr, paths []string) {
	p, ok := w.placeOf(target)
	if !ok {
		if len(paths) > 0 {
			w.record(escapes, target)
		}
		return
	}
	holders := slices.DeleteFunc(slices.Clone(w.holders), func(h place) bool {
		_, overwritten := h.within(p)
		return overwritten && !w.uncertain
	})
	for _, path := range paths {
		h := place{p.root, p.path + path}
		if len(h.path) > maxPath {
			w.record(escapes, target)
		} else if !slices.Contains(holders, h) {
			holders = append(holders, h)
		}
	}
	w.holders = holders
	if _, plain := target.(*ast.Ident); len(paths) > 0 && (!plain || !contains(w.fn.node, p.root.Pos())) {
		w.record(shares, target)
	}
}

// maxPath ends the growth of a path in a loop that builds a linked list.
const maxPath = 200

func (w *walker) heldBy(p place) []string {
	var paths []string
	for _, h := range w.holders {
		if path, ok := h.within(p); ok {
			paths = append(paths, path)
		}
	}
	return paths
}

// descend keeps the paths that begin with step, without it.
func descend(paths []string, step string) []string {
	var rest []string
	for _, path := range paths {
		if r, ok := cutPath(path, step); ok {
			rest = append(rest, r)
		}
	}
	return rest
}

// eval records the effects of e and returns the paths at which its value holds the Cmd.
func (w *walker) eval(e ast.Expr) []string {
	paths := w.evalParts(e)
	if e == w.origin.node && w.origin.holders == nil {
		paths = append(paths, w.origin.path)
	}
	return paths
}

func (w *walker) evalParts(e ast.Expr) []string {
	switch e := e.(type) {
	case *ast.Ident:
		if p, ok := w.placeOf(e); ok {
			return w.heldBy(p)
		}
	case *ast.ParenExpr:
		return w.eval(e.X)
	case *ast.StarExpr:
		return w.eval(e.X)
	case *ast.UnaryExpr:
		return w.eval(e.X)
	case *ast.TypeAssertExpr:
		return w.eval(e.X)
	case *ast.KeyValueExpr:
		w.escape(e.Key)
		return w.eval(e.Value)
	case *ast.SliceExpr:
		w.escape(e.X)
	case *ast.IndexExpr:
		w.escape(e.Index)
		return descend(w.eval(e.X), indexStep(e))
	case *ast.BinaryExpr:
		w.eval(e.X)
		if e.Op == token.LAND || e.Op == token.LOR {
			w.perhaps(func() { w.eval(e.Y) })
		} else {
			w.eval(e.Y)
		}
	case *ast.SelectorExpr:
		return w.selector(e)
	case *ast.CompositeLit:
		return w.literal(e)
	case *ast.FuncLit:
		w.perhaps(func() { w.exec(e.Body) })
	case *ast.CallExpr:
		return w.call(e)
	}
	return nil
}

func (w *walker) selector(e *ast.SelectorExpr) []string {
	sel := w.info.Selections[e]
	if sel == nil {
		return w.eval(e.Sel)
	}
	paths := descend(w.eval(e.X), fieldSteps(sel))
	method, ok := sel.Obj().(*types.Func)
	if !ok {
		return paths
	}
	// A method value, such as cmd.Run, may be called at any time.
	w.perhaps(func() { w.handOver(e, method, 0, paths) })
	return nil
}

func (w *walker) literal(lit *ast.CompositeLit) []string {
	var paths []string
	s := structOf(w.info.TypeOf(lit))
	for i, elt := range lit.Elts {
		if s == nil {
			w.escape(elt)
			continue
		}
		if kv, ok := elt.(*ast.KeyValueExpr); ok {
			elt = kv.Value
		}
		for _, path := range w.eval(elt) {
			paths = append(paths, literalField(s, lit, i)+path)
		}
	}
	return paths
}

func (w *walker) call(call *ast.CallExpr) []string {
	if w.info.Types[call.Fun].IsType() {
		return w.eval(call.Args[0])
	}
	if w.info.Types[call.Fun].IsBuiltin() {
		for _, arg := range call.Args {
			w.escape(arg)
		}
		return nil
	}
	operands := w.operands(call)
	if len(operands) == len(call.Args) {
		w.eval(call.Fun)
	}
	held := make([][]string, len(operands))
	for i, o := range operands {
		held[i] = descend(w.eval(o.expr), o.path)
	}
	fn, _ := typeutil.Callee(w.info, call).(*types.Func)
	for i, paths := range held {
		w.handOver(call, fn, i, paths)
	}
	return nil
}

// handOver records what fn does to a Cmd at the given paths in its operand i.
func (w *walker) handOver(at ast.Node, fn *types.Func, i int, paths []string) {
	for _, path := range paths {
		for _, e := range w.effectsOf(fn, i, path) {
			w.record(e, at)
		}
	}
}

// An operand is a receiver or an argument. Its path leads to an embedded receiver.
type operand struct {
	expr ast.Expr
	path string
}

// operands lists the receiver of a call, if any, and then its arguments.
func (c *checker) operands(call *ast.CallExpr) []operand {
	var list []operand
	if e, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if sel := c.info.Selections[e]; sel != nil && sel.Kind() == types.MethodVal {
			list = append(list, operand{e.X, fieldSteps(sel)})
		}
	}
	for _, arg := range call.Args {
		list = append(list, operand{expr: arg})
	}
	return list
}
