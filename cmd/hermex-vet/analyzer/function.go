package analyzer

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/cfg"
	"golang.org/x/tools/go/types/typeutil"
)

// A function is a declared function or a literal, with its control flow.
type function struct {
	node  ast.Node
	body  *ast.BlockStmt
	sig   *types.Signature
	graph *cfg.CFG
}

// functionAt returns nil unless n is a function with a body.
func (c *checker) functionAt(n ast.Node) *function {
	switch n := n.(type) {
	case *ast.FuncDecl:
		if fn, ok := c.info.Defs[n.Name].(*types.Func); ok && n.Body != nil {
			return &function{n, n.Body, fn.Signature(), c.cfgs.FuncDecl(n)}
		}
	case *ast.FuncLit:
		if sig, ok := c.info.TypeOf(n).(*types.Signature); ok {
			return &function{n, n.Body, sig, c.cfgs.FuncLit(n)}
		}
	}
	return nil
}

func contains(outer ast.Node, pos token.Pos) bool { return outer.Pos() <= pos && pos < outer.End() }

// locate returns the step of the control flow that n is part of.
// The block is nil if there is none.
func (fn *function) locate(n ast.Node) (*cfg.Block, int) {
	if fn == nil || fn.graph == nil {
		return nil, 0
	}
	if n == nil {
		return fn.graph.Blocks[0], 0
	}
	for _, b := range fn.graph.Blocks {
		for i, step := range b.Nodes {
			if contains(step, n.Pos()) {
				return b, i
			}
		}
	}
	return nil, 0
}

// fails reports whether ret plainly returns an error: a new one, or one in a
// block that "err != nil" guards. Its caller is not expected to start the Cmd.
func (c *checker) fails(block *cfg.Block, ret *ast.ReturnStmt) bool {
	isError := func(e ast.Expr) bool {
		return types.Identical(c.info.TypeOf(e), types.Universe.Lookup("error").Type())
	}
	if len(ret.Results) == 0 {
		return false
	}
	last := ast.Unparen(ret.Results[len(ret.Results)-1])
	if !isError(last) {
		return false
	}
	if call, ok := last.(*ast.CallExpr); ok {
		return listed(errorMakers, typeutil.Callee(c.info, call))
	}
	if v, ok := c.info.Uses[lastIdent(last)].(*types.Var); ok && v.Parent() == v.Pkg().Scope() {
		return true // a sentinel, such as io.EOF
	}
	if block.Kind != cfg.KindIfThen {
		return false
	}
	cond, ok := ast.Unparen(block.Stmt.(*ast.IfStmt).Cond).(*ast.BinaryExpr)
	return ok && cond.Op == token.NEQ && isError(cond.X) && c.info.Types[cond.Y].IsNil()
}
