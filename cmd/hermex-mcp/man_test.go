package main

import (
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestManPages(t *testing.T) {
	testkit.CommandPages(t, command(), map[string]testkit.Sections{
		"hermex-mcp": {
			"EXIT STATUS": "The status is 0 when the client has closed the input, and 125 for bad usage or a profile that cannot be honoured.",
			"FILES":       "*/etc/hermex/manifest.toml*\n: The manifest that applies without **--manifest**. It need not exist.",
			"SEE ALSO":    "**hermex**(1), **hermex-explain**(1), **hermex-manifest**(5)",
		},
		"hermex-mcp adopt": {
			"EXIT STATUS": "The status is 0 for success, and 125 if nothing was changed because of an error.",
			"FILES":       "*~/.config/hermex*\n: The servers' manifest, their keys, and what **--undo** needs.",
			"SEE ALSO":    "**hermex-mcp**(1), **hermex-manifest**(5)",
		},
	})
}
