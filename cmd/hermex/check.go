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
warn about risky rules. The exit status is 1 for an error; warnings leave it 0.

With no manifest in force, check the project's hermex.toml and your own manifest.`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := flags.ManifestPath()
			if err != nil {
				return err
			}
			files, errs, warnings := check(&flags, path)
			ok := len(errs) == 0
			if asJSON {
				return cmp.Or(printJSON(cmd, checkReport{cmp.Or(files...), ok, problems(errs), problems(warnings)}), finding(!ok))
			}
			for _, e := range errs {
				cli.Report(cmd.ErrOrStderr(), e)
			}
			cli.Warn(cmd.ErrOrStderr(), warnings...)
			if ok {
				for _, file := range files {
					fmt.Fprintf(cmd.OutOrStdout(), "%s: ok\n", cli.Printable(file))
				}
			}
			return finding(!ok)
		},
	}
	flags.AddManifest(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// check looks at the manifest in force, or without one at those that a search finds.
func check(flags *cli.Flags, path string) (files []string, errs, warnings []*wrapper.Error) {
	var found []cli.Found
	if path == "" {
		if found, errs = flags.Found(); found == nil && errs == nil {
			errs = append(errs, cli.Errorf("name one with -m; `hermex init` writes a first one", "there is no manifest to check"))
		}
	} else if m, err := manifest.Load(path); err != nil {
		return []string{path}, []*wrapper.Error{cli.AsError(err)}, nil
	} else {
		found = []cli.Found{{Manifest: m}}
	}
	for _, m := range found {
		file := cmp.Or(path, m.File)
		moreErrs, moreWarnings := wrapper.CheckManifest(m.Manifest)
		for _, list := range [][]*wrapper.Error{moreErrs, moreWarnings} {
			for i, e := range list { // the text may come from a project that nobody has read
				list[i] = cli.Errorf(cli.Printable(e.Hint), "%s: %s", file, cli.Printable(e.Message))
			}
		}
		if m.Distrust != nil {
			moreWarnings = append(moreWarnings, cli.AsError(m.Distrust))
		}
		files, errs, warnings = append(files, file), append(errs, moreErrs...), append(warnings, moreWarnings...)
	}
	return files, errs, warnings
}
