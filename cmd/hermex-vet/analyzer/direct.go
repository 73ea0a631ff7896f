package analyzer

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

// directSites finds the sites that are wrong whatever happens next. It goes by
// what a name refers to, so aliases and dot imports need no special case.
func (c *checker) directSites(file *ast.File) []analysis.Diagnostic {
	var sites []analysis.Diagnostic
	called := map[*ast.Ident]bool{}
	ast.Inspect(file, func(n ast.Node) bool {
		if call, ok := n.(*ast.CallExpr); ok {
			called[lastIdent(call.Fun)] = true
			if number := c.execSyscall(call); number != nil {
				sites = append(sites, startsDirectly(call, qualified(number)))
			}
			return true
		}
		id := lastIdent(n)
		switch obj := c.info.Uses[id]; {
		case listed(starters, obj):
			sites = append(sites, startsDirectly(n, qualified(obj)))
			return false
		case listed(constructors, obj):
			if !called[id] {
				sites = append(sites, usedAsValue(n, qualified(obj)))
			}
			return false
		}
		return true
	})
	return sites
}

// execSyscall returns the constant by which call asks the kernel to run a
// program. The same constant elsewhere, as in a seccomp filter, starts nothing.
func (c *checker) execSyscall(call *ast.CallExpr) (number types.Object) {
	fn := typeutil.Callee(c.info, call)
	if execSyscalls[pkgPath(fn)] == nil || !strings.Contains(fn.Name(), "Syscall") || len(call.Args) == 0 {
		return nil
	}
	for n := range ast.Preorder(call.Args[0]) {
		if obj := c.info.Uses[lastIdent(n)]; listed(execSyscalls, obj) {
			number = obj
		}
	}
	return number
}

// lastIdent returns the name in "name" or "x.name", else nil.
func lastIdent(n ast.Node) *ast.Ident {
	switch n := n.(type) {
	case *ast.ParenExpr:
		return lastIdent(n.X)
	case *ast.SelectorExpr:
		return n.Sel
	case *ast.Ident:
		return n
	}
	return nil
}
