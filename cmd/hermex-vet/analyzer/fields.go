package analyzer

import (
	"go/ast"
	"slices"
)

// assignField records what an assignment does, if its target is a field of the Cmd or an element
// of one. The value is nil if it is one of several results of a call.
func (w *walker) assignField(target, value ast.Expr) {
	field := target
	index, element := ast.Unparen(target).(*ast.IndexExpr)
	if element {
		field = index.X
	}
	switch {
	case w.isField(field, "Env"):
		w.record(setsEnv, target)
	case w.isField(field, "ExtraFiles") && (element || w.readsField(value, "ExtraFiles")):
		w.record(editsFiles, target)
	case w.isField(field, "ExtraFiles"):
		w.record(setsFiles, target)
	case w.isField(field, "Path"), w.isField(field, "Process") && w.info.Types[value].IsNil():
		w.inert, w.result.staysPathless = false, false
	case w.isField(field, "Process") && !w.uncertain:
		w.inert, w.result.becomesInert = true, true
	}
}

// isField reports whether e is the Cmd's field of that name.
func (w *walker) isField(e ast.Expr, name string) bool {
	p, ok := w.placeOf(e)
	return ok && slices.ContainsFunc(w.holders, func(h place) bool { return p == place{h.root, h.path + "." + name} })
}

func (w *walker) readsField(value ast.Expr, name string) bool {
	if value == nil {
		return false
	}
	for n := range ast.Preorder(value) {
		if e, ok := n.(*ast.SelectorExpr); ok && w.isField(e, name) {
			return true
		}
	}
	return false
}
