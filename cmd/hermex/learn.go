package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/learn"
)

func learnCommand() *cobra.Command {
	var flags cli.Flags
	var search learn.Search
	cmd := &cobra.Command{
		Use:   "learn [flags] -- COMMAND [ARG...]",
		Short: "Find what a failing command needs",
		Long: `For a command that works in your environment and fails under the profile, find a
minimal set of variables, PATH folders, writable paths and hosts that makes it
work, and print it as manifest lines. The command is run many times, side effects
and all, with no input. Its output is not shown. Variables that look secret are
held back, unless --secrets names them, and so are hidden paths without --unhide.
Under network, the command gets to reach each host that it asks for.

The exit status is 1 if the command never works, is flaky, or uses up the runs.`,
		Example: `  hermex learn -- go build ./...
  hermex learn --same-output -- date +%Z
  hermex learn --secrets=GITHUB_TOKEN -- gh auth status
  hermex learn -p private --network none -- git fetch
  hermex learn -p sealed --unhide -- npm install`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if search.MaxRuns < 1 {
				return cli.Errorf("leave it out for the default", "--max-runs must be positive")
			}
			w, err := flags.Open()
			if err != nil {
				return err
			}
			search.Progress = cmd.ErrOrStderr()
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			lines, err := search.Run(ctx, w, args)
			if ctx.Err() != nil {
				return cli.Errorf("", "interrupted")
			}
			fmt.Fprint(cmd.OutOrStdout(), lines)
			return err
		},
	}
	flags.AddPolicy(cmd)
	flags.AddProcess("dir", "timeout", "home", "shield")
	cmd.Flags().Lookup("timeout").Usage = "count a run as failed after `D` (default 1m)"
	cmd.Flags().IntVar(&search.MaxRuns, "max-runs", 100, "give up after `N` runs")
	cmd.Flags().BoolVar(&search.SameOutput, "same-output", false, "also require the standard output that your environment gives")
	cmd.Flags().Func("secrets", "hand the command these secret-looking `NAMES` too, as in --secrets=A,B; alone, all of them", search.Secrets.Set)
	cmd.Flags().Lookup("secrets").NoOptDefVal = "true"
	cmd.Flags().BoolVar(&search.Unhide, "unhide", false, "also try letting the command read, and then change, the paths that the profile hides")
	cmd.Flags().SetInterspersed(false)
	return cmd
}
