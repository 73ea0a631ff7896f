package main

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func wrapCommand() *cobra.Command {
	var flags cli.Flags
	var options wrapper.WrapOptions
	var output string
	cmd := &cobra.Command{
		Use:   "wrap [flags] [--static] -o FILE -- COMMAND [ARG...]",
		Short: "Write an executable that runs a command under a profile",
		Long: `Write a wrapper: one executable file that holds the resolved profile and the
command, and passes its own arguments on. It replaces only another wrapper.

With --static it is a tiny Linux executable that needs no hermex and starts
faster than env -i. Its profile must have a path, and can take only exact names
from the caller: no pattern, and none from a built-in profile. It can have no
context variables, no secret, no supervision and no shield.`,
		Example: `  hermex wrap -p tls --allow HOME -o ~/bin/restic -- restic
  hermex wrap -m tools.toml --allow HOME --static -o ~/bin/smartctl -- smartctl`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case output == "":
				return cli.Errorf("add -o FILE before the command", "wrap needs a file to write")
			case options.Static && options.Launcher != "", !options.Static && options.Arch != "":
				return cli.Errorf("leave one flag out", "--arch goes with --static, and --launcher without it")
			}
			w, err := flags.Open()
			if err != nil {
				return err
			}
			options.Command, options.Env = args, w.Untrusted
			if err := w.Wrap(output, options); err != nil {
				return err
			}
			if _, err := w.Explain(wrapper.Request{Argv: args}); err != nil && cli.AsError(err).Status != cli.Failed {
				cli.Warn(cmd.ErrOrStderr(), cli.Errorf("install it, or make the wrapper again with its folder in --path", "%s", cli.AsError(err).Message))
			}
			warnOfStored(cmd, w.Profile())
			return nil
		},
	}
	flags.AddPolicy(cmd)
	flags.AddProcess()
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the wrapper to `FILE`")
	cmd.Flags().BoolVar(&options.Static, "static", false, "write a static executable in place of a script")
	cmd.Flags().StringVar(&options.Arch, "arch", "", "build the static executable for `amd64|arm64` (default this machine's)")
	cmd.Flags().StringVar(&options.Launcher, "launcher", "", "name the hermex at `PATH` on the #! line (default this one)")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

// warnOfStored names what should not have gone into a file that is kept, and that anyone can read.
func warnOfStored(cmd *cobra.Command, profile *manifest.Profile) {
	for _, name := range slices.Sorted(maps.Keys(profile.Set)) {
		if policy.LooksSecret(name, profile.Set[name].Text) {
			cli.Warn(cmd.ErrOrStderr(), cli.Errorf("use --secret, which stores only its source", "the wrapper holds the value of %s, which looks like a secret", cli.Word(name)))
		}
	}
	files := append([]string{profile.StdinFile}, profile.EnvFile...)
	for _, source := range profile.Secrets {
		files = append(files, source.File, source.EnvFile)
	}
	if slices.ContainsFunc(files, func(file string) bool {
		return strings.HasPrefix(file, "/dev/fd/") || strings.HasPrefix(file, "/proc/self/fd/")
	}) {
		cli.Warn(cmd.ErrOrStderr(), cli.Errorf("in place of <(…), name a file, or declare a secret's command", "a source of the wrapper is a descriptor, which each caller has to open"))
	}
}
