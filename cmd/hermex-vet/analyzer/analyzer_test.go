package analyzer_test

import (
	"runtime/debug"
	"testing"

	"golang.org/x/tools/go/analysis/analysistest"

	"github.com/hermex-dev/hermex/cmd/hermex-vet/analyzer"
	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(testkit.GCPercent)
	m.Run()
}

func TestAnalyzer(t *testing.T) {
	// One run for all packages, because each run loads the standard library anew.
	analysistest.Run(t, analysistest.TestData(), analyzer.Analyzer,
		"starts", "flow", "env", "files", "inert", "helpers", "directives", "skipped")
}

func TestIncludeTests(t *testing.T) {
	set := func(value string) {
		if err := analyzer.Analyzer.Flags.Set("include-tests", value); err != nil {
			t.Fatal(err)
		}
	}
	set("true")
	defer set("false")
	analysistest.Run(t, analysistest.TestData(), analyzer.Analyzer, "testfiles")
}
