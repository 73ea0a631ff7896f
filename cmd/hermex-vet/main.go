// Command hermex-vet reports process starts that bypass the hermex wrapper.
//
//	hermex-vet ./...
//	go vet -vettool="$(command -v hermex-vet)" ./...
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/hermex-dev/hermex/cmd/hermex-vet/analyzer"
)

func main() { singlechecker.Main(analyzer.Analyzer) }
