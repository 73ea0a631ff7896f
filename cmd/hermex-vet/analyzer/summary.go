package analyzer

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
)

// A summary says what a function does to the Cmds that it is given, and whether
// it returns one with the policy applied. As a fact, it crosses packages.
type summary struct {
	Params         []paramEffect
	ReturnsApplied bool
	ReturnsPadded  bool // the Cmd went through Apply, and did not just come from Command
}

// A paramEffect is one effect on the Cmd at Path in a parameter.
// A receiver counts as parameter 0.
type paramEffect struct {
	Index  int
	Path   string
	Effect effect
}

func (*summary) AFact() {}

func (s *summary) String() string { return fmt.Sprintf("summary%v", *s) }

func (c *checker) exportSummaries() {
	var funcs []*types.Func
	for _, file := range c.pass.Files {
		for _, d := range file.Decls {
			if decl, ok := d.(*ast.FuncDecl); ok && decl.Body != nil {
				if fn, ok := c.info.Defs[decl.Name].(*types.Func); ok {
					c.decls[fn] = decl
					funcs = append(funcs, fn)
				}
			}
		}
	}
	for _, fn := range funcs {
		if s := c.summaryOf(fn); fn.Exported() && (s.ReturnsApplied || len(s.Params) > 0) {
			c.pass.ExportObjectFact(fn, s)
		}
	}
}

// summaryOf returns nil if nothing is known of fn.
func (c *checker) summaryOf(fn *types.Func) *summary {
	if fn == nil {
		return nil
	}
	fn = fn.Origin()
	if s := wrapperSummary(fn); s != nil {
		return s
	}
	s, done := c.summaries[fn]
	if done {
		return s
	}
	// Recursion ends here: a function in progress counts as unknown.
	c.summaries[fn] = nil
	if decl := c.decls[fn]; decl != nil {
		s = c.summarize(c.functionAt(decl))
	} else if imported := new(summary); c.pass.ImportObjectFact(fn, imported) {
		s = imported
	}
	c.summaries[fn] = s
	return s
}

func (c *checker) summarize(fn *function) *summary {
	s := new(summary)
	params := slices.Collect(fn.sig.Params().Variables())
	if recv := fn.sig.Recv(); recv != nil {
		params = slices.Insert(params, 0, recv)
	}
	for i, param := range params {
		for _, path := range pathsTo(param.Type(), isCmdPointer) {
			for _, e := range c.follow(fn, origin{state: state{holders: []place{{param, path}}}}).effects() {
				s.Params = append(s.Params, paramEffect{i, path, e})
			}
		}
	}
	if results := fn.sig.Results(); results.Len() > 0 && isCmdPointer(results.At(0).Type()) {
		for _, o := range c.origins(fn.body) {
			r := c.follow(fn, o)
			s.ReturnsApplied = s.ReturnsApplied || r.returnsApplied
			s.ReturnsPadded = s.ReturnsPadded || r.returnsPadded
		}
	}
	return s
}

// effects is what a caller sees of the paths that its Cmd took.
func (r *result) effects() []effect {
	writes := slices.Clone(r.earlyWrites)
	if r.safe() && !r.endsUnapplied {
		// Apply replaces Env, so only what was done to ExtraFiles still matters.
		return append(slices.DeleteFunc(writes, func(e effect) bool { return e == setsEnv }), applies)
	}
	return append(writes, r.leak.effect)
}

// effectsOf says what fn does to a Cmd at path in operand i.
// A nil fn is a function value.
func (c *checker) effectsOf(fn *types.Func, i int, path string) []effect {
	if fn == nil {
		return []effect{shares}
	}
	if recv := fn.Signature().Recv(); recv != nil && i == 0 && path == "" {
		// By name alone, so that a Cmd in an interface is seen to start too.
		if slices.Contains(startMethods, fn.Name()) {
			return []effect{starts}
		}
		if isCmdPointer(recv.Type()) {
			return nil
		}
	}
	if slices.Contains(printers, pkgPath(fn)) {
		return nil
	}
	var effects []effect
	if s := c.summaryOf(fn); s != nil {
		for _, param := range s.Params {
			if param.Index == i && param.Path == path {
				effects = append(effects, param.Effect)
			}
		}
	}
	if effects == nil {
		return []effect{shares}
	}
	return effects
}
