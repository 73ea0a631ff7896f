package analyzer

import (
	"fmt"
	"go/ast"
	"go/token"

	"golang.org/x/tools/go/analysis"
)

// Every message is "cause; fix".

func diagnostic(n ast.Node, category, format string, args ...any) analysis.Diagnostic {
	return analysis.Diagnostic{Pos: n.Pos(), End: n.End(), Category: category, Message: fmt.Sprintf(format, args...)}
}

func startsDirectly(n ast.Node, name string) analysis.Diagnostic {
	return diagnostic(n, "start", "%s starts a program without the hermex policy; use wrapper.Command or Wrapper.Run", name)
}

func usedAsValue(n ast.Node, name string) analysis.Diagnostic {
	return diagnostic(n, "cmd", "%s is used as a value, so its commands cannot be followed to Apply; use wrapper.Command", name)
}

func unapplied(fset *token.FileSet, o origin, r *result) analysis.Diagnostic {
	if !r.reachesApply {
		return diagnostic(o.node, "cmd", "%s bypasses the hermex policy; use wrapper.Command, or pass the Cmd to Apply before it starts", o.name)
	}
	verb := "leave this function"
	if r.leak.effect == starts {
		verb = "start"
	}
	return diagnostic(o.node, "cmd", "the Cmd from %s can %s on line %d without Apply; call Apply before that on every path",
		o.name, verb, fset.Position(r.leak.node.Pos()).Line)
}

func changedLate(e event) analysis.Diagnostic {
	if e.effect == setsEnv {
		return diagnostic(e.node, "env", "%s after the hermex policy was applied; declare the variable in the profile, "+
			`or use the Wrapper from w.With(map[string]any{"set": map[string]string{"NAME": value}})`, change(e.node, "Env"))
	}
	return diagnostic(e.node, "files", "%s after Apply has padded it to close inherited descriptors; "+
		"set it before Apply, or make the Cmd with the wrapper's Command", change(e.node, "ExtraFiles"))
}

func change(n ast.Node, field string) string {
	if call, ok := n.(*ast.CallExpr); ok && lastIdent(call.Fun) != nil {
		return lastIdent(call.Fun).Name + " changes " + field
	}
	return field + " is changed"
}

func missingReason(n ast.Node) analysis.Diagnostic {
	return diagnostic(n, "directive", "%s has no reason, so it silences nothing; add why this site may bypass the policy", directive)
}

func unusedDirective(n ast.Node) analysis.Diagnostic {
	return diagnostic(n, "directive", "%s silences nothing; remove it, or move it to the line of the site or the line above", directive)
}
