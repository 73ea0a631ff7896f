package main

import (
	"slices"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

func profilesCommand() *cobra.Command {
	var flags cli.Flags
	cmd := &cobra.Command{
		Use:   "profiles [-m FILE] [NAME]",
		Short: "List the profiles, or show one resolved",
		Long: `List the manifest's profiles and the built-in ones. With a NAME, show that profile
with all that it uses merged in. The values of set are hidden.`,
		Args:              takes(0, 1),
		ValidArgsFunction: flags.CompleteProfiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := flags.LoadManifest()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				listProfiles(cmd, m)
				return nil
			}
			profile, err := m.Resolve(args, nil)
			if err != nil {
				return err
			}
			encoder := toml.NewEncoder(cmd.OutOrStdout())
			encoder.Indent = ""
			return encoder.Encode(profile.Keys())
		},
	}
	flags.AddManifest(cmd.Flags())
	return cmd
}

func listProfiles(cmd *cobra.Command, m *manifest.Manifest) {
	list := newTable(cmd)
	for _, name := range m.Names() {
		list.add(bold, name, "From "+m.File)
	}
	for _, name := range manifest.BuiltIn() {
		if !slices.Contains(m.Names(), name) {
			list.add(plain, name, manifest.Summary(name))
		}
	}
	list.print()
}
