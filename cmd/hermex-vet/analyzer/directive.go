package analyzer

import (
	"cmp"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const directive = "//hermex:allow"

// applyDirectives removes one site for each directive in file and adds a
// diagnostic for each faulty directive. The result is in source order.
func applyDirectives(fset *token.FileSet, file *ast.File, sites []analysis.Diagnostic) []analysis.Diagnostic {
	byPos := func(a, b analysis.Diagnostic) int { return cmp.Compare(a.Pos, b.Pos) }
	slices.SortStableFunc(sites, byPos)

	silence := func(comment *ast.Comment, offset int) bool {
		line := fset.Position(comment.Pos()).Line + offset
		i := slices.IndexFunc(sites, func(d analysis.Diagnostic) bool { return fset.Position(d.Pos).Line == line })
		if i >= 0 {
			sites = slices.Delete(sites, i, i+1)
		}
		return i >= 0
	}

	var faults []analysis.Diagnostic
	// Bottom up, so that a directive on the site's own line has the first claim.
	for _, group := range slices.Backward(file.Comments) {
		for _, comment := range slices.Backward(group.List) {
			switch words := strings.Fields(comment.Text); {
			case words[0] != directive:
			case len(words) == 1:
				faults = append(faults, missingReason(comment))
			case !silence(comment, 0) && !silence(comment, 1):
				faults = append(faults, unusedDirective(comment))
			}
		}
	}
	sites = append(sites, faults...)
	slices.SortStableFunc(sites, byPos)
	return sites
}
