package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/adopt"
	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

type adoption struct {
	adopt.Options
	write, undo, keepEdits bool
}

func adoptCommand() *cobra.Command {
	var a adoption
	cmd := &cobra.Command{
		Use:   "adopt [flags] CONFIG",
		Short: "Put the servers of a client's configuration behind hermex",
		Long: `Show how each stdio server in the JSON configuration of Claude Desktop, Claude
Code, Cursor, VS Code, Gemini CLI, Copilot CLI or Windsurf would be put behind
hermex. With --write, do it.

Each server gets a sealed profile in one manifest below ~/.config/hermex/mcp. Its
secret-looking settings move to private files there, which no server can read.
Its other settings, the client's placeholders, and the file's comments and layout
stay. It keeps the folders that its arguments name. No value is ever shown.

With --private, each server also gets a lasting home of its own. Of yours it then
sees only its code, your toolchains and the folders that its entry names.

Run it again after you have added a server or a setting.`,
		Example: `  hermex-mcp adopt ~/.cursor/mcp.json
  hermex-mcp adopt --write ~/.cursor/mcp.json
  hermex-mcp adopt --write --private ~/.cursor/mcp.json
  hermex-mcp adopt --undo ~/.cursor/mcp.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return cli.Errorf("`hermex-mcp adopt --help` has examples", "adopt takes one configuration file")
			case a.undo && (a.write || a.Unsealed || a.Private || len(a.Skip) > 0):
				return cli.Errorf("give --undo alone, or with --keep-edits", "--undo does not go with --write, --skip, --private or --unsealed")
			case a.Private && a.Unsealed:
				return cli.Errorf("give one of them", "--private does not go with --unsealed")
			case a.keepEdits && !a.undo:
				return cli.Errorf("add --undo", "--keep-edits is a way to undo")
			}
			a.Config = args[0]
			return a.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&a.write, "write", false, "change the configuration, and write the manifest and the key files")
	flags.BoolVar(&a.undo, "undo", false, "restore the configuration as it was before the last --write, byte for byte")
	flags.BoolVar(&a.keepEdits, "keep-edits", false, "with --undo, take hermex out of a configuration that has changed since")
	flags.StringArrayVar(&a.Skip, "skip", nil, "leave the server `NAME` as it is; repeat it for several")
	flags.BoolVar(&a.Private, "private", false, "give each sealed server a home of its own in place of yours, also those that were adopted before")
	flags.BoolVar(&a.Unsealed, "unsealed", false, "hide no files, for a host that cannot; servers can then read one another's key files")
	return cmd
}

func (a *adoption) run(cmd *cobra.Command) error {
	// A signal ends the trial, but never the few writes that belong together.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	out := cmd.OutOrStdout()
	if a.undo {
		said, err := adopt.Undo(a.Config, a.keepEdits)
		if err != nil {
			return err
		}
		for _, line := range said {
			fmt.Fprintln(out, line)
		}
		return nil
	}
	plan, err := adopt.Prepare(a.Options)
	if err != nil {
		return err
	}
	plan.Print(out)
	if err := plan.Check(ctx); err != nil {
		return err
	}
	switch {
	case !plan.Changes():
		fmt.Fprintln(out, "There is nothing to change.")
	case !a.write:
		fmt.Fprintln(out, "Nothing was written. This host can honour the profiles, and --write does it.")
	default:
		if err := plan.Write(); err != nil {
			return err
		}
		fmt.Fprintf(out, "Done. Restart the client. The profiles are in %s, and --undo takes this back.\n", cli.Printable(plan.Manifest))
	}
	return nil
}
