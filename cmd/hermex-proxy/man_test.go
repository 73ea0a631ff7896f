package main

import (
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestManPages(t *testing.T) {
	testkit.Page(t, "hermex-proxy", "1", testkit.Sections{
		"NAME":     "hermex-proxy - carry a program's connections, and put in a secret that it never holds",
		"SYNOPSIS": "**hermex run** **--secret** *NAME*=*SOURCE* **--secret-hosts** *NAME*=*HOST* *COMMAND*",
		"DESCRIPTION": "If a secret has hosts, the program gets a worthless stand-in for it. hermex then starts hermex-proxy, which puts the real value " +
			"into HTTPS requests to those hosts, and ends with the launch. Under **--network**, it also carries each connection to a listed host. It has no use by hand.",
		"EXIT STATUS": "The status is 2 if anything but hermex starts it.",
		"SEE ALSO":    "**hermex-run**(1), **hermex-manifest**(5)",
	})
}
