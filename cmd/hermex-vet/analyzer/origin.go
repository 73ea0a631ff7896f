package analyzer

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

// An origin is a point from which one Cmd is followed.
type origin struct {
	node ast.Node // nil for the function's entry
	path string   // where the Cmd is in node's value, unless the state has holders
	state
	pathless bool
	name     string // set if node makes a Cmd without the wrapper
}

// cmdSites finds the Cmds that miss Apply, and the changes to Env and ExtraFiles that undo it.
func (c *checker) cmdSites(file *ast.File) []analysis.Diagnostic {
	var sites []analysis.Diagnostic
	check := func(fn *function, body ast.Node) {
		seen := map[event]bool{}
		for _, o := range c.origins(body) {
			r := c.follow(fn, o)
			if o.name != "" && !r.safe() && !r.neverStarts() {
				sites = append(sites, unapplied(c.pass.Fset, o, r))
			}
			for _, write := range r.lateWrites {
				// A later Apply makes the change harmless, but cannot move a file that was put behind the padding.
				e := event{write.effect, write.node}
				if !seen[e] && (e.effect == editsFiles || !c.follow(fn, write.origin).safe()) {
					seen[e] = true
					sites = append(sites, changedLate(e))
				}
			}
		}
	}
	check(nil, file)
	for n := range ast.Preorder(file) {
		if fn := c.functionAt(n); fn != nil {
			check(fn, fn.body)
		}
	}
	return sites
}

// origins lists the origins under root, apart from those in nested functions.
func (c *checker) origins(root ast.Node) []origin {
	var found []origin
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			return false
		case *ast.CallExpr:
			found = append(found, c.callOrigins(n)...)
		case *ast.CompositeLit:
			found = append(found, c.literalOrigins(n)...)
		case *ast.ValueSpec:
			if len(n.Values) == 0 {
				for _, name := range n.Names {
					found = append(found, zeroOrigins(name, c.info.TypeOf(n.Type), "an exec.Cmd variable")...)
				}
			}
		}
		return true
	})
	return found
}

func (c *checker) callOrigins(call *ast.CallExpr) []origin {
	callee := typeutil.Callee(c.info, call)
	if listed(constructors, callee) {
		return []origin{{node: call, name: qualified(callee)}}
	}
	if callee == types.Universe.Lookup("new") && c.info.Types[call.Args[0]].IsType() {
		return zeroOrigins(call, c.info.TypeOf(call.Args[0]), "new(exec.Cmd)")
	}

	s := c.summaryOf(typeutil.StaticCallee(c.info, call))
	if s == nil {
		return nil
	}
	var found []origin
	if s.ReturnsApplied {
		found = append(found, origin{node: call, state: state{applied: true, padded: s.ReturnsPadded}})
	}
	// The Cmd that is applied here may come from anywhere, such as a parameter.
	operands := c.operands(call)
	for _, param := range s.Params {
		if param.Effect != applies || param.Index >= len(operands) {
			continue
		}
		operand := operands[param.Index]
		if p, ok := c.placeOf(operand.expr); ok {
			p.path += operand.path + param.Path
			found = append(found, origin{node: call, state: state{holders: []place{p}, applied: true}})
		}
	}
	return found
}

// literalOrigins returns a Cmd literal, or the Cmd fields that a struct literal leaves zero.
func (c *checker) literalOrigins(lit *ast.CompositeLit) []origin {
	t := deref(c.info.TypeOf(lit))
	if isCmd(t) {
		return []origin{c.cmdLiteral(lit)}
	}
	return slices.DeleteFunc(zeroOrigins(lit, t, "an exec.Cmd literal"), func(o origin) bool {
		for i := range lit.Elts {
			if literalField(structOf(t), lit, i) == o.path {
				return true
			}
		}
		return false
	})
}

// cmdLiteral notes what keeps a literal from starting: Start refuses a Cmd that has a Process or no
// Path. One with no Path is inert only if it describes an outcome, since others may fill it in.
func (c *checker) cmdLiteral(lit *ast.CompositeLit) origin {
	sets := map[string]bool{}
	for _, elt := range lit.Elts {
		if kv, ok := elt.(*ast.KeyValueExpr); ok {
			sets[types.ExprString(kv.Key)] = !c.info.Types[kv.Value].IsNil()
		}
	}
	return origin{
		node: lit, name: "an exec.Cmd literal", pathless: !sets["Path"],
		state: state{inert: sets["Process"] || !sets["Path"] && (sets["ProcessState"] || sets["Err"])},
	}
}

// zeroOrigins returns the Cmds that come into being with a value of type t.
func zeroOrigins(n ast.Node, t types.Type, name string) []origin {
	if t == nil {
		return nil
	}
	if _, ok := t.Underlying().(*types.Struct); !ok {
		return nil
	}
	var found []origin
	for _, path := range pathsTo(t, isCmd) {
		if path != "" {
			name = "the exec.Cmd in field " + path[1:]
		}
		found = append(found, origin{node: n, path: path, name: name})
	}
	return found
}
