// Both settings spare the runtime work at its start that a program this short has no use for.
//
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command hermex starts a program with exactly the environment that was declared for it.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/doctor"
	_ "github.com/hermex-dev/hermex/cmd/internal/early" // signals act as on any program, as soon as possible
)

func main() {
	os.Exit(cli.Report(os.Stderr, execute(os.Args[1:])))
}

// execute keeps cobra off the two paths that every launch pays for. It is there for their help and errors.
func execute(args []string) error {
	if len(args) > 1 && args[0] == "launch" && args[1] != "-h" && args[1] != "--help" {
		return launch(args[1], args[2:])
	}
	if len(args) == 2 && args[0] == doctor.RoleCommand {
		return doctor.Play(args[1])
	}
	if len(args) > 0 && args[0] == "run" {
		flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
		flags.Usage = func() {}
		cli.AddStep(flags)
		if l := newLauncher(flags); flags.Parse(args[1:]) == nil {
			cli.WarnOfRepeats(flags, args[1:])
			return l.run(flags.Args())
		}
	}
	return cli.Execute(rootCommand(), args)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "hermex",
		Short: "Start a program with exactly the environment declared for it",
		Long: `hermex starts a program with exactly the environment that was declared for it.
With nothing declared, that is PATH and LC_ALL=C.

A profile is a named set of rules: which variables and secrets a program gets,
and which files it sees. Some are built in, such as sealed for the commands of
an AI agent. A manifest is a TOML file with profiles of your own.`,
		Example: `  hermex run env
  hermex run --secret API_TOKEN=file:/etc/app/token app
  hermex run -p sealed npm test
  hermex explain -p sealed`,
		Version:       cli.Version(),
		SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true, SuggestionsMinimumDistance: 2,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		Args:              cobra.ArbitraryArgs,
		RunE:              unknownCommand,
	}
	root.Flags().Bool("version", false, "print the version") // declared here, or cobra would take -v for it
	root.Flags().SetInterspersed(false)
	root.SetFlagErrorFunc(cli.FlagError)
	run, explain := runCommand(), explainCommand()
	cli.AddStep(run.Flags())
	cli.AddStep(explain.Flags())
	root.AddCommand(run, explain, checkCommand(), profilesCommand(), trustCommand(), wrapCommand(), launchCommand(), servicesCommand(), unitCommand(),
		logCommand(), learnCommand(), doctorCommand(), initCommand(), completionCommand(), versionCommand())
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and the commit",
		Args:  takes(0, 0),
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "hermex", cli.Build()) },
	}
}

func unknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		root.SetOut(root.ErrOrStderr())
		_ = root.Help()
		return cli.Errorf("", "name a command")
	}
	hint := "to start a program, put `hermex run` in front of it; `hermex --help` lists the commands"
	if near := root.SuggestionsFor(args[0]); len(near) > 0 {
		hint = "did you mean " + cli.Word(near[0]) + "?"
	}
	return cli.Errorf(hint, "unknown command %s", cli.Word(args[0]))
}

// takes checks the number of arguments. cobra's own checks repeat them, and one may hold a value.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch usage := "usage: " + cmd.Parent().CommandPath() + " " + cmd.Use; {
		case len(args) < least:
			return cli.Errorf(usage, "%s needs an argument", cmd.Name())
		case most >= 0 && len(args) > most:
			return cli.Errorf(usage, "too many arguments for %s", cmd.Name())
		}
		return nil
	}
}
