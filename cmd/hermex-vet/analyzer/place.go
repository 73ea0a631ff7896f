package analyzer

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// A place is a variable and a path into it, such as job and ".cmd".
// Pointers are transparent: p, *p and &p are one place.
type place struct {
	root *types.Var
	path string
}

// within returns the path from outer down to p.
func (p place) within(outer place) (string, bool) {
	path, ok := cutPath(p.path, outer.path)
	return path, ok && p.root == outer.root
}

// cutPath removes whole leading steps from a path. Each step begins with a dot.
func cutPath(path, prefix string) (string, bool) {
	rest, ok := strings.CutPrefix(path, prefix)
	return rest, ok && (rest == "" || rest[0] == '.')
}

// placeOf returns the place that e names, if it names one.
func (c *checker) placeOf(e ast.Expr) (place, bool) {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, ok := c.info.ObjectOf(e).(*types.Var)
		return place{root: v}, ok
	case *ast.StarExpr:
		return c.placeOf(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.AND {
			return c.placeOf(e.X)
		}
	case *ast.IndexExpr:
		p, ok := c.placeOf(e.X)
		p.path += indexStep(e)
		return p, ok
	case *ast.SelectorExpr:
		sel := c.info.Selections[e]
		if sel == nil {
			return c.placeOf(e.Sel)
		}
		p, ok := c.placeOf(e.X)
		p.path += fieldSteps(sel)
		return p, ok
	}
	return place{}, false
}

func indexStep(e *ast.IndexExpr) string { return ".[" + types.ExprString(e.Index) + "]" }

// fieldSteps spells out a selection, embedded fields included.
// For a method, it leads to the receiver.
func fieldSteps(sel *types.Selection) string {
	indices := sel.Index()
	if sel.Kind() != types.FieldVal {
		indices = indices[:len(indices)-1]
	}
	var path strings.Builder
	t := sel.Recv()
	for _, i := range indices {
		s := structOf(t)
		if s == nil {
			break
		}
		path.WriteString("." + s.Field(i).Name())
		t = s.Field(i).Type()
	}
	return path.String()
}

// structOf returns the struct that t is or points to, else nil.
func structOf(t types.Type) *types.Struct {
	if t == nil {
		return nil
	}
	s, _ := deref(t.Underlying()).Underlying().(*types.Struct)
	return s
}

// pathsTo returns the paths to t itself, or to its direct fields, whose type matches.
func pathsTo(t types.Type, match func(types.Type) bool) []string {
	if match(t) {
		return []string{""}
	}
	var paths []string
	if s := structOf(t); s != nil {
		for f := range s.Fields() {
			if match(f.Type()) {
				paths = append(paths, "."+f.Name())
			}
		}
	}
	return paths
}

// literalField returns the step to the field that element i of a struct literal sets.
func literalField(s *types.Struct, lit *ast.CompositeLit, i int) string {
	if kv, ok := lit.Elts[i].(*ast.KeyValueExpr); ok {
		return "." + types.ExprString(kv.Key)
	}
	return "." + s.Field(i).Name()
}
