package analyzer

import (
	"go/ast"
	"go/types"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/ctrlflow"
)

const doc = `report process starts that bypass the hermex wrapper

A child gets the declared environment only if its exec.Cmd came from the
wrapper's Command or went through Apply. This check reports any other Cmd,
an Env that is changed afterwards, ExtraFiles that are changed after Apply,
and calls such as os.StartProcess and syscall.Exec that take no Cmd at all.

To keep one site, put this on its line or the line above:

	//hermex:allow REASON`

// Analyzer reports process starts that bypass the hermex wrapper.
// It skips _test.go files unless its include-tests flag is set.
var Analyzer = &analysis.Analyzer{
	Name:      "hermex",
	Doc:       doc,
	Requires:  []*analysis.Analyzer{ctrlflow.Analyzer},
	FactTypes: []analysis.Fact{new(summary)},
	Run:       run,
}

var includeTests bool

func init() {
	Analyzer.Flags.BoolVar(&includeTests, "include-tests", false, "report sites in _test.go files too")
}

// A checker holds the work on one package.
type checker struct {
	pass      *analysis.Pass
	info      *types.Info
	cfgs      *ctrlflow.CFGs
	decls     map[*types.Func]*ast.FuncDecl
	summaries map[*types.Func]*summary
}

func run(pass *analysis.Pass) (any, error) {
	c := &checker{
		pass:      pass,
		info:      pass.TypesInfo,
		cfgs:      pass.ResultOf[ctrlflow.Analyzer].(*ctrlflow.CFGs),
		decls:     map[*types.Func]*ast.FuncDecl{},
		summaries: map[*types.Func]*summary{},
	}
	c.exportSummaries()
	for _, file := range pass.Files {
		// The adjusted position gives a cgo file its original name.
		name := pass.Fset.Position(file.Package).Filename
		if strings.HasSuffix(name, "_test.go") && !includeTests {
			continue
		}
		sites := append(c.directSites(file), c.cmdSites(file)...)
		for _, d := range applyDirectives(pass.Fset, file, sites) {
			pass.Report(d)
		}
	}
	return nil, nil
}
