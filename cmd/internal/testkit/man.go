package testkit

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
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

// CommandPages is [ManPage] for a command and its subcommands.
func CommandPages(t *testing.T, cmd *cobra.Command) {
	t.Helper()
	cmd.DisableAutoGenTag, cmd.DisableFlagsInUseLine = true, true
	// cobra prints --flag=DEFAULT. The placeholder says more.
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if placeholder, _ := pflag.UnquoteUsage(f); placeholder != "" {
			if f.DefValue != "" {
				f.Usage += " (default " + f.DefValue + ")"
			}
			f.DefValue = placeholder
		}
	})
	var page bytes.Buffer
	var date time.Time
	if err := doc.GenMan(cmd, &doc.GenManHeader{Date: &date, Source: "hermex", Manual: "hermex manual"}, &page); err != nil {
		t.Fatal(err)
	}
	undated := bytes.Replace(page.Bytes(), []byte(date.Format("Jan 2006")), nil, 1)
	ManPage(t, strings.ReplaceAll(cmd.CommandPath(), " ", "-")+".1", undated)
	for _, sub := range cmd.Commands() {
		CommandPages(t, sub)
	}
}
