package main

import (
	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

func runCommand() *cobra.Command {
	var flags cli.Flags
	var req wrapper.Request
	cmd := &cobra.Command{
		Use:   "run [flags] [--] COMMAND [ARG...]",
		Short: "Run a command under a profile",
		Long: `Run a command with the profile's environment and no other. Flags end at COMMAND,
which is looked up on the child's PATH. Inherited descriptors are closed.

hermex execs the command and is gone, unless --timeout, --inhibit, --home or
--runner systemd needs it to stay.

The exit status is the command's own, or 124 after a time-out, 125 if hermex
failed, 126 if the command cannot be run and 127 if it is not found.`,
		Example: `  hermex run cryptsetup status pool
  hermex run -p tls --allow GITHUB_TOKEN gh pr list
  hermex run -p agent --timeout 1m --sh 'make test | tail'`,
		RunE: func(_ *cobra.Command, args []string) error {
			w, untrusted, err := flags.Open()
			if err != nil {
				return err
			}
			req.Argv, req.Env = args, untrusted
			return w.Exec(req)
		},
	}
	flags.AddPolicy(cmd)
	flags.AddProcess()
	cmd.Flags().StringVar(&req.Execline, "execline", "", "run the execline script `TEXT` in place of a command")
	cmd.Flags().StringVar(&req.Sh, "sh", "", "run the shell script `TEXT` in place of a command")
	cmd.Flags().SetInterspersed(false)
	return cmd
}
