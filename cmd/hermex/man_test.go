package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/cpuguy83/go-md2man/v2/md2man"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestManPages(t *testing.T) {
	testkit.CommandPages(t, rootCommand())

	page, err := os.ReadFile("../../docs/manifest.md")
	if err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(string(page), "\n")
	body = regexp.MustCompile(`(?m)^## .*`).ReplaceAllStringFunc(body, func(heading string) string { return strings.ToUpper(heading[1:]) })
	const head = "% \"HERMEX-MANIFEST\" \"5\" \"\" \"hermex\" \"hermex manual\"\n# NAME\nhermex-manifest - the file that declares a program's environment\n\n# DESCRIPTION\n"
	testkit.ManPage(t, "hermex-manifest.5", md2man.Render([]byte(head+tablesToLists(body)+"\n# SEE ALSO\n**hermex(1)**, **hermex-check(1)**\n")))
}

// tablesToLists makes each row a definition, since wide tables do not fit a terminal.
func tablesToLists(markdown string) string {
	var out strings.Builder
	var header []string
	for line := range strings.Lines(markdown) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		switch {
		case !strings.HasPrefix(line, "|"):
			header = nil
			out.WriteString(line)
		case header == nil:
			header = cells
		case !strings.HasPrefix(line, "|-"):
			out.WriteString(cells[0] + "\n:")
			for i, cell := range cells[1:] {
				if label := header[i+1]; label != "Meaning" && label != "Value" {
					cell = label + ": " + cell
				}
				out.WriteString(" " + strings.TrimSuffix(cell, ".") + ".")
			}
			out.WriteString("\n\n")
		}
	}
	return out.String()
}
