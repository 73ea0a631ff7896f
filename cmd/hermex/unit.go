package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/services"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

func unitCommand() *cobra.Command {
	var flags cli.Flags
	var options unit.Options
	var root string
	cmd := &cobra.Command{
		Use:   "unit [flags] [--user] UNIT|FILE",
		Short: "Print a drop-in that puts a systemd service behind hermex",
		Long: `Print a drop-in that starts every Exec line of a service through hermex run,
with the flags given here. It changes nothing: save it as ` + unit.DropInName + ` in the
service's drop-in folder, and run systemctl daemon-reload. A later run ignores
that drop-in. It holds a copy of the unit's commands, and hermex services status
says when it is stale. hermex services apply needs no such copy.

UNIT is an installed service or template, read with its drop-ins. An argument
with a slash is a FILE. Standard error names the unit's variables that the
profile drops. A unit that would not work as before is refused.

The lines may have five more flags of run. --exec-as NAME gives the program its
argv[0]. --via-credentials reads the files of secrets from the credentials that
the drop-in loads. --optional-credentials lets a step that systemd gives no
credentials, such as ExecStop, run without them. --allow-from FILE passes the
names in an EnvironmentFile. --may-signal lets signals out of the shield.`,
		Example: `  hermex unit -p web nginx
  hermex unit --user --allow HOME syncthing
  hermex unit -m tools.toml -p backup ./backup.service`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if runtime.GOOS == "windows" {
				return cli.Errorf("run it on the machine that has the service", "unit is not available on windows")
			}
			if err := prepareUnit(cmd.Context(), &flags, &options, root); err != nil {
				return err
			}
			text, warnings, err := unit.DropIn(args[0], options)
			cli.Warn(cmd.ErrOrStderr(), warnings...)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			}
			return err
		},
	}
	flags.AddPolicy(cmd)
	flags.AddProcess()
	cmd.Flags().BoolVar(&options.User, "user", false, "wrap a service of your own manager, as with systemctl --user")
	cmd.Flags().StringVar(&options.Launcher, "launcher", "", "name the hermex at `PATH` in the drop-in (default this one)")
	cmd.Flags().StringArrayVar(&options.UnitPath, "unit-path", nil, "look for units in `DIR`, and not in systemd's folders")
	cmd.Flags().StringArrayVar(&options.SearchPath, "search-path", nil, "look for a program with a bare name in `DIR`, and not where systemd does")
	cmd.Flags().StringVar(&root, "root", "", "work on the system in `DIR`, whose path stays out of the drop-in")
	cmd.Flags().BoolVar(&options.WrappedOnly, "wrapped-only", false, "wrap nothing: check the lines that start hermex, and load their credentials")
	return cmd
}

func prepareUnit(ctx context.Context, flags *cli.Flags, o *unit.Options, root string) (err error) {
	if o.Root, err = unit.OpenRoot(root); err != nil {
		return err
	}
	if err := flags.CheckLasting(); err != nil {
		return err
	}
	if flags.Manifest != "" {
		flags.Manifest = o.Root.Inside(flags.Manifest)
	}
	for _, folders := range [][]string{o.UnitPath, o.SearchPath} {
		for i, folder := range folders {
			folders[i] = o.Root.Inside(folder)
		}
	}
	if flags.Loaded, err = o.Root.Manifest(flags); err != nil {
		return err
	}
	if _, err = flags.Loaded.Resolve(flags.Profiles, nil); err != nil {
		e := cli.AsError(err)
		return cli.Errorf(e.Hint+" (a service takes none from hermex.toml or the user's manifest, unless -m names that file)", "%s", e.Message)
	}
	if _, err = flags.Open(); err != nil {
		return err
	}
	if o.Flags, err = flags.Words(); err != nil {
		return err
	}
	if o.Root.Booted() && !o.User && len(o.UnitPath) == 0 {
		o.Environment = services.Environment(ctx)
	}
	if o.Launcher == "" {
		o.Launcher, err = o.Root.Launcher()
	} else {
		o.Launcher = o.Root.Inside(o.Launcher)
	}
	return err
}
