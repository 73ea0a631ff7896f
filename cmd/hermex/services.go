package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/services"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

type servicesReport struct {
	OK        bool                `json:"ok"`
	Services  []services.Service  `json:"services"`
	Unwrapped []services.Exposure `json:"unwrapped"`
	Errors    []problem           `json:"errors"`
	Warnings  []problem           `json:"warnings"`
}

func servicesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "services apply|status|remove",
		Short: "Keep the systemd services of a manifest behind hermex",
		Long: `Keep the services that the manifest lists under [services] behind hermex, also
after their packages change. A systemd generator wraps them at each reload.

A service that can no longer be wrapped does not start, unless it has
required = false. The journal says why.`,
		Example: `  [services]
  nginx = "web"
  ssh = { profile = "service", required = false }`,
		Args: cobra.ArbitraryArgs,
		RunE: func(*cobra.Command, []string) error {
			return cli.Errorf("`hermex services --help` describes them", "services takes apply, status or remove")
		},
	}
	status := func(s services.System, ctx context.Context) (services.Report, error) { return services.Status(ctx, s) }
	cmd.AddCommand(
		servicesAction("apply", "Wrap the declared services, and say which need a restart", services.System.Apply,
			`Check each declared service, give it a manifest of its own, install the
generator and reload systemd. If anything is wrong, nothing is changed. It
restarts no service, and says which ones need that.`),
		servicesAction("status", "Say which services are current, waiting or broken", status,
			`List each declared service and each drop-in of hermex unit with its state, and
the other services whose variables look like secrets. The exit status is 1 if a
listed service needs something done.`),
		servicesAction("remove", "Take the generator away, and so unwrap the declared services", services.System.Remove,
			`Remove the generator and the services' own manifests, and reload systemd. Your
manifest and the drop-ins of hermex unit stay.`))
	cmd.AddCommand(generatorCommands()...)
	return cmd
}

func servicesAction(name, short string, act func(services.System, context.Context) (services.Report, error), long string) *cobra.Command {
	system := services.System{Flags: new(cli.Flags)}
	var root string
	var asJSON bool
	cmd := &cobra.Command{Use: name + " [flags]", Short: short, Long: long, Args: takes(0, 0)}
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		var r services.Report
		if system.Root, err = unit.OpenRoot(root); err == nil {
			r, err = act(system, cmd.Context())
		}
		if err != nil {
			r.Errors = append(r.Errors, cli.AsError(err))
		}
		waiting := name == "status" && slices.ContainsFunc(r.Services, func(s services.Service) bool { return s.State != services.Current })
		outcome := finding(waiting || r.Errors != nil)
		if err != nil {
			outcome = cli.Errorf(cli.AsError(err).Hint, "%s", cli.AsError(err).Message)
		} else if r.Errors != nil && name != "status" {
			outcome = cli.Errorf("", "nothing is changed")
		}
		if asJSON {
			return cmp.Or(printJSON(cmd, servicesReport{
				outcome == nil, append([]services.Service{}, r.Services...), append([]services.Exposure{}, r.Unwrapped...), problems(r.Errors), problems(r.Warnings),
			}), outcome)
		}
		cli.Warn(cmd.ErrOrStderr(), r.Warnings...)
		if err == nil {
			printServices(cmd, r)
		}
		return outcome
	}
	if name != "remove" {
		system.Flags.AddManifest(cmd.Flags())
	}
	if name == "apply" {
		cmd.Flags().StringVar(&system.Launcher, "launcher", "", "have the services start the hermex at `PATH` (default this one)")
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.Flags().StringVar(&root, "root", "", "work on the system in `DIR`, and leave the running one alone")
	return cmd
}

func printServices(cmd *cobra.Command, r services.Report) {
	out, t := cmd.OutOrStdout(), newTable(cmd)
	words := map[string]string{services.NeedsApply: "waiting for apply", services.NeedsRestart: "waiting for a restart"}
	var restart []string
	for _, s := range r.Services {
		c := map[string]colour{services.Current: green, services.Broken: red, services.Stale: red}[s.State]
		t.add(c, s.Name, cmp.Or(s.Profile, "-"), cmp.Or(words[s.State], s.State), map[string]string{"unit": "(hermex unit)"}[s.Source])
		restart = append(restart, s.Restart...)
	}
	if t.print(); len(r.Services) == 0 && r.Errors == nil {
		fmt.Fprintln(out, "No service is wrapped.")
	}
	for _, s := range r.Services {
		if s.Reason != "" && len(s.Restart) == 0 {
			fmt.Fprintf(out, "\n%s: %s\n  hint: %s\n", s.Name, s.Reason, s.Hint)
		}
	}
	if restart != nil {
		fmt.Fprintf(out, "\nTo put this into effect, run: systemctl restart %s\n", strings.Join(restart, " "))
	}
	if slices.Contains(restart, "dbus.service") {
		fmt.Fprintln(out, "A restart of dbus.service cuts its clients off, so reboot for that one.")
	}
	if r.Unwrapped != nil {
		fmt.Fprintln(out, "\nNot wrapped, with variables that look like secrets:")
	}
	for _, u := range r.Unwrapped {
		fmt.Fprintf(out, "  %s: %s\n", cli.Printable(u.Name), strings.Join(u.Variables, " "))
	}
	for _, e := range r.Errors {
		cli.Report(cmd.ErrOrStderr(), e)
	}
}

// generatorCommands are those that the stored generator and its drop-ins call.
func generatorCommands() []*cobra.Command {
	var root string
	generate := &cobra.Command{Use: "generate FOLDER", Hidden: true, Args: takes(1, 1), RunE: func(_ *cobra.Command, args []string) error {
		system, err := unit.OpenRoot(root)
		if err != nil {
			return err
		}
		return services.Generate(system, args[0])
	}}
	generate.Flags().StringVar(&root, "root", "", "")
	return []*cobra.Command{
		generate,
		{Use: "refuse MESSAGE HINT", Hidden: true, Args: takes(2, 2), RunE: func(_ *cobra.Command, args []string) error { return services.Refuse(args[0], args[1]) }},
		{Use: "unwrapped CAUSE HINT", Hidden: true, Args: takes(2, 2), RunE: func(cmd *cobra.Command, args []string) error {
			return services.Unwrapped(cmd.ErrOrStderr(), args[0], args[1])
		}},
	}
}
