package main

import (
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
		Long: `List the profiles of the manifest, of the project's hermex.toml and of your own
manifest, and the built-in ones. With a NAME, show that profile with all that it
uses merged in. The values of set are hidden.`,
		Args:              takes(0, 1),
		ValidArgsFunction: flags.CompleteProfiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := flags.ManifestFor(args)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				found, errs := flags.Found()
				listProfiles(cmd, append([]cli.Found{{Manifest: m}}, found...))
				cli.Warn(cmd.ErrOrStderr(), errs...)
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

// listProfiles leaves out a name that an earlier manifest has taken.
func listProfiles(cmd *cobra.Command, manifests []cli.Found) {
	list, listed := newTable(cmd), map[string]bool{}
	for _, m := range manifests {
		for _, name := range m.Names() {
			switch {
			case listed[name]:
			case m.Distrust != nil:
				list.add(dim, name, "From "+m.FileOf(name)+", which needs `hermex trust`")
			default:
				list.add(bold, name, "From "+m.FileOf(name))
			}
			listed[name] = true
		}
	}
	for _, name := range manifest.BuiltIn() {
		if !listed[name] {
			list.add(plain, name, manifest.Summary(name))
		}
	}
	list.print()
}
