package testkit

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cpuguy83/go-md2man/v2/md2man"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var update = flag.Bool("update", false, "write the man pages in place of comparing them")

// ManPage compares a page in docs/man with what its source gives now, or with -update writes it.
// The pages are checked in, so that no build has to run a program to get them.
func ManPage(t *testing.T, name string, page []byte) {
	t.Helper()
	path := filepath.Join("..", "..", "docs", "man", name)
	if *update {
		if err := os.WriteFile(path, page, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if stored, _ := os.ReadFile(path); !bytes.Equal(stored, page) {
		t.Errorf("docs/man/%s is stale; run this test with -update", name)
	}
}

// Sections are the parts of a man page that --help lacks, in Markdown, by their headings.
type Sections map[string]string

// CommandPages is [ManPage] for a command and its subcommands. A page has the sections that more
// holds under its command's path, and else those that it holds under "".
func CommandPages(t *testing.T, cmd *cobra.Command, more map[string]Sections) {
	t.Helper()
	sections := Sections{}
	maps.Copy(sections, more[""])
	maps.Copy(sections, more[cmd.CommandPath()])
	for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n") {
		if !strings.HasPrefix(paragraph, "The exit status") {
			sections["DESCRIPTION"] += escape.Replace(paragraph) + "\n\n"
		} else if more[cmd.CommandPath()]["EXIT STATUS"] == "" {
			sections["EXIT STATUS"] = escape.Replace(paragraph) + "\n\n" + sections["EXIT STATUS"]
		}
	}
	sections["NAME"] = pageName(cmd) + " - " + strings.ToLower(cmd.Short[:1]) + cmd.Short[1:]
	sections["SYNOPSIS"], sections["OPTIONS"] = cmp.Or(sections["SYNOPSIS"], synopsis(cmd)), options(cmd)
	if cmd.Example != "" {
		sections["EXAMPLES"] = "```\n" + strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:] + "\n```"
	}
	for _, sub := range cmd.Commands() {
		if sub.Hidden {
			continue
		}
		sections["COMMANDS"] += "**" + pageName(sub) + "**(1)\n: " + sub.Short + ".\n\n"
		CommandPages(t, sub, more)
	}
	Page(t, pageName(cmd), "1", sections)
}

// Page is [ManPage] for sections, which it puts in their usual order.
func Page(t *testing.T, name, number string, sections Sections) {
	t.Helper()
	text := fmt.Sprintf("%% %q %q \"\" \"hermex\" \"hermex manual\"\n", strings.ToUpper(name), number)
	for _, heading := range []string{"NAME", "SYNOPSIS", "DESCRIPTION", "COMMANDS", "OPTIONS", "EXIT STATUS", "ENVIRONMENT", "FILES", "EXAMPLES", "SEE ALSO"} {
		if body := sections[heading]; body != "" {
			text += "# " + heading + "\n" + body + "\n\n"
		}
	}
	// A bare hyphen may be set as a dash, which no shell takes for the start of a flag.
	page := regexp.MustCompile(`([^\\])-`).ReplaceAll(md2man.Render([]byte(text)), []byte(`$1\-`))
	ManPage(t, name+"."+number, bytes.ReplaceAll(page, []byte(`\--`), []byte(`\-\-`)))
}

var escape = strings.NewReplacer("*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "<", `\<`)

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func synopsis(cmd *cobra.Command) string {
	rest := escape.Replace(strings.ReplaceAll(strings.TrimPrefix(cmd.Use, cmd.Name()), "[flags]", "[OPTION...]"))
	return "**" + cmd.CommandPath() + "**" + regexp.MustCompile(`[A-Z]{2,}`).ReplaceAllString(rest, "*$0*")
}

func options(cmd *cobra.Command) (text string) {
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		if f.Shorthand != "" {
			text += "**-" + f.Shorthand + "**, "
		}
		placeholder, usage := pflag.UnquoteUsage(f)
		switch text += "**--" + f.Name + "**"; {
		case placeholder != "" && f.NoOptDefVal != "":
			text += `\[=*` + placeholder + `*\]`
		case placeholder != "":
			text += " *" + placeholder + "*"
		}
		if usage = strings.ToUpper(usage[:1]) + usage[1:] + "."; f.Name == "help" {
			usage = "Print a summary of this page."
		} else if placeholder != "" && !slices.Contains([]string{"", "0", "[]", "0s"}, f.DefValue) {
			usage += " The default is " + f.DefValue + "."
		}
		text += "\n: " + escape.Replace(usage) + "\n\n"
	})
	return text
}
