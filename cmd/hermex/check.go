package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

type checkReport struct {
	Manifest string    `json:"manifest"`
	OK       bool      `json:"ok"`
	Errors   []problem `json:"errors"`
	Warnings []problem `json:"warnings"`
}

func checkCommand() *cobra.Command {
	var flags cli.Flags
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check [-m FILE] [--json]",
		Short: "Validate a manifest, and warn about risky rules",
		Long: `Validate a manifest, look for each required program on its profile's PATH, and
warn about risky rules. The exit status is 1 for an error; warnings leave it 0.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := flags.ManifestPath()
			if err != nil {
				return err
			}
			errs, warnings := check(path)
			ok := len(errs) == 0
			if asJSON {
				return cmp.Or(printJSON(cmd, checkReport{path, ok, problems(errs), problems(warnings)}), finding(!ok))
			}
			for _, e := range errs {
				cli.Report(cmd.ErrOrStderr(), e)
			}
			cli.Warn(cmd.ErrOrStderr(), warnings...)
			if ok {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: ok\n", path)
			}
			return finding(!ok)
		},
	}
	flags.AddManifest(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func check(path string) (errs, warnings []*wrapper.Error) {
	m, err := manifest.Load(path)
	if path == "" {
		err = cli.Errorf("name one with -m; `hermex init` writes a first one", "there is no manifest to check")
	}
	if err != nil {
		return []*wrapper.Error{cli.AsError(err)}, nil
	}
	errs, warnings = wrapper.CheckManifest(m)
	for _, list := range [][]*wrapper.Error{errs, warnings} {
		for i, e := range list {
			list[i] = cli.Because(e, "%s", path)
		}
	}
	return errs, warnings
}
