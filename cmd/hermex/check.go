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
			if err := flags.Check(); err != nil {
				return err
			}
			report := check(cli.ManifestPath(flags.Manifest))
			if asJSON {
				return cmp.Or(printJSON(cmd, report), finding(!report.OK))
			}
			for _, p := range report.Errors {
				cli.Report(cmd.ErrOrStderr(), cli.Errorf(p.Hint, "%s", p.Message))
			}
			for _, p := range report.Warnings {
				cli.Warn(cmd.ErrOrStderr(), cli.Errorf(p.Hint, "%s", p.Message))
			}
			if report.OK {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: ok\n", report.Manifest)
			}
			return finding(!report.OK)
		},
	}
	flags.AddManifest(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func check(path string) *checkReport {
	report := &checkReport{Manifest: path, Errors: []problem{}, Warnings: []problem{}}
	m, err := manifest.Load(path)
	if path == "" {
		err = cli.Errorf("name one with -m; `hermex init` writes a first one", "there is no manifest to check")
	}
	if err != nil {
		report.Errors = append(report.Errors, *newProblem(err))
		return report
	}
	errs, warnings := wrapper.CheckManifest(m)
	report.Errors, report.Warnings = problems(errs, path+": "), problems(warnings, path+": ")
	report.OK = len(report.Errors) == 0
	return report
}
