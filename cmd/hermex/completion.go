package main

import (
	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion bash|zsh|fish|powershell",
		Short:     "Print a shell completion script",
		Long:      "Print a completion script for a shell. It also offers the manifest's profile names.",
		Example:   "  source <(hermex completion bash)",
		Args:      takes(1, 1),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, out := cmd.Root(), cmd.OutOrStdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(out)
			}
			return cli.Errorf("usage: hermex "+cmd.Use, "there is no completion for %s", cli.Word(args[0]))
		},
	}
}
