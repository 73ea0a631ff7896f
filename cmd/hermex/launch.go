package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

func launchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "launch FILE [ARG...]",
		Short: "Run a wrapper; its #! line calls this",
		Long: `Run the command of a wrapper under the wrapper's default profile. Every ARG is
passed on untouched. The exit status is as for run.`,
		Args: takes(1, -1),
		RunE: func(_ *cobra.Command, args []string) error { return launch(args[0], args[1:]) },
	}
}

func launch(file string, args []string) error {
	m, err := manifest.Load(file)
	if err != nil {
		return err
	}
	if m.Command == nil {
		return cli.Errorf(`add command = ["PROGRAM"] at the top, or make a wrapper with `+"`hermex wrap`", "%s has no command to launch", file)
	}
	w, err := wrapper.Open(wrapper.Options{Manifest: m})
	if err != nil {
		return err
	}
	return w.Exec(wrapper.Request{Argv: slices.Concat(m.Command, args)})
}
