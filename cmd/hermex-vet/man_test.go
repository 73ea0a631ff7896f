package main

import (
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestManPages(t *testing.T) {
	testkit.Page(t, "hermex-vet", "1", testkit.Sections{
		"NAME":     "hermex-vet - find Go code that starts a program without hermex's library",
		"SYNOPSIS": "**hermex-vet** \\[*OPTION*...\\] *PACKAGE*...",
		"DESCRIPTION": "A program that os/exec or a system call starts gets all of the caller's variables. hermex-vet reports each such place, " +
			"unless the Cmd reaches the library's **Apply** first. To allow one, put **//hermex:allow** and a reason on the line above it.",
		"OPTIONS":     "**-include-tests**\n: Report places in test files too.\n\n**-json**\n: Print the findings as JSON. They then leave the exit status alone.",
		"EXIT STATUS": "The status is 0 if nothing was found, 3 if something was, and 1 if the packages do not load.",
		"EXAMPLES":    "```\nhermex-vet ./...\ngo vet -vettool=\"$(command -v hermex-vet)\" ./...\n```",
		"SEE ALSO":    "**hermex**(1), **go-vet**(1)",
	})
}
