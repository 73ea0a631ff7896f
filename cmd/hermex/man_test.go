package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

const (
	childStatus = `The status is the program's own. If a signal ends the program, hermex ends by the same signal. hermex has these of its own:

**124**
: The time-out has passed.

**125**
: hermex has failed or refused, and nothing was started.

**126**
: The program was found, and cannot be run.

**127**
: The program was not found.`

	systemManifestFile = `*/etc/hermex/manifest.toml*
: The manifest that applies without **--manifest**. It need not exist. See **hermex-manifest**(5).`
	cacheFolder = `

*~/.cache/hermex/sealed*
: The package caches of programs under the profile **sealed**. It may be deleted between launches.`

	variables = `No variable chooses the manifest or a profile. hermex itself looks at these:

**PATH**
: The program's PATH, unless the manifest has a **path**.

**HOME**
: What **~** stands for in a profile.

**CREDENTIALS_DIRECTORY**
: Where systemd has put a service's credentials.

**TMPDIR**, **XDG_CACHE_HOME**
: Where a scratch home is made, and where the caches of **sealed** are.

**NO_COLOR**
: Turns colour off.`
)

var manSections = map[string]testkit.Sections{
	"": {
		"EXIT STATUS": "The status is 0 for success, and 125 for bad usage or a failure of hermex itself.",
		"FILES":       systemManifestFile,
		"SEE ALSO":    "**hermex**(1), **hermex-run**(1), **hermex-manifest**(5)",
	},
	"hermex": {
		"SYNOPSIS": `**hermex run** \[*OPTION*...\] \[--\] *PROGRAM* \[*ARG*...\]

**hermex** *COMMAND* \[*OPTION*...\] \[*ARG*...\]`,
		"EXIT STATUS": "**run** and **launch** end as the program does: see **hermex-run**(1). The other commands end with one of these:\n\n" +
			"**0**\n: Success.\n\n**1**\n: A finding, such as an invalid manifest or a secret that **doctor** could reach.\n\n**125**\n: Bad usage, or a failure of hermex itself.",
		"ENVIRONMENT": variables,
		"FILES":       systemManifestFile + cacheFolder + "\n\n*/usr/share/doc/hermex*\n: The manual, where the Debian package is installed. It starts at *README.md*.",
		"SEE ALSO":    "**hermex-manifest**(5), **hermex-mcp**(1), **hermex-vet**(1), **env**(1), **systemd.exec**(5)",
	},
	"hermex run": {
		"SYNOPSIS": `**hermex run** \[*OPTION*...\] \[--\] *COMMAND* \[*ARG*...\]

**hermex run** \[*OPTION*...\] **--sh**|**--execline** *TEXT* \[-- *ARG*...\]`,
		"EXIT STATUS": childStatus, "ENVIRONMENT": variables, "FILES": systemManifestFile + cacheFolder,
		"SEE ALSO": "**hermex**(1), **hermex-explain**(1), **hermex-learn**(1), **hermex-manifest**(5)",
	},
	"hermex launch":     {"EXIT STATUS": childStatus, "FILES": "", "SEE ALSO": "**hermex**(1), **hermex-wrap**(1)"},
	"hermex services":   {"SEE ALSO": "**hermex**(1), **hermex-unit**(1), **hermex-manifest**(5), **systemd.generator**(7)"},
	"hermex unit":       {"SEE ALSO": "**hermex**(1), **hermex-run**(1), **systemd.service**(5), **systemd.unit**(5)"},
	"hermex init":       {"FILES": ""},
	"hermex completion": {"FILES": ""},
	"hermex version":    {"FILES": ""},
}

func TestManPages(t *testing.T) {
	testkit.CommandPages(t, rootCommand(), manSections)

	page, err := os.ReadFile("../../docs/reference/manifest.md")
	if err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(string(page), "\n")
	body = regexp.MustCompile(`(?m)^## .*`).ReplaceAllStringFunc(body, func(heading string) string { return strings.ToUpper(heading[1:]) })
	body = regexp.MustCompile(`\[([^]]+)\]\([^)]+\)`).ReplaceAllString(body, "$1") // a link to another page leads nowhere here
	testkit.Page(t, "hermex-manifest", "5", testkit.Sections{
		"NAME": "hermex-manifest - the file that declares a program's environment", "SYNOPSIS": "*/etc/hermex/manifest.toml*",
		"DESCRIPTION": tablesToLists(body), "SEE ALSO": "**hermex**(1), **hermex-check**(1), **hermex-init**(1)",
	})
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
