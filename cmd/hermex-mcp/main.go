// Command hermex-mcp is an MCP server on standard input and output. Its tools run a model's
// commands under a hermex profile. Its subcommand adopt puts a client's other servers behind hermex.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

func main() {
	os.Exit(cli.Report(os.Stderr, command().Execute()))
}

func command() *cobra.Command {
	var c config
	cmd := &cobra.Command{
		Use:   "hermex-mcp [flags]",
		Short: "Serve an exec tool whose commands cannot reach your keys",
		Long: `Serve the Model Context Protocol on standard input and output. The tool exec runs
a command under the profile (default agent), in --dir or below it. Each call
ends with its whole process tree.

With --enable-jobs, a command can also go on in the background or on a terminal,
and the tools job_read, job_write, job_stop and job_list attend to it. All jobs
end with the server.`,
		Example:       "  hermex-mcp -p sealed --dir ~/src/project --enable-sh --enable-jobs",
		Version:       cli.Version(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return cli.Errorf("`hermex-mcp --help` lists the flags", "hermex-mcp takes no arguments, and its one subcommand is adopt")
			}
			return nil
		},
		RunE: func(*cobra.Command, []string) error { return serve(&c) },
	}
	c.addFlags(cmd)
	cmd.AddCommand(adoptCommand())
	cmd.SetFlagErrorFunc(cli.FlagError)
	return cmd
}
