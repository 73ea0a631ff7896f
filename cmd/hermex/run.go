package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/services"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A launcher is the flags of run, which explain takes too.
type launcher struct {
	flags cli.Flags
	set   *pflag.FlagSet
	req   wrapper.Request
}

func newLauncher(flags *pflag.FlagSet) *launcher {
	l := &launcher{set: flags}
	l.flags.DefinePolicy(flags)
	l.flags.AddProcess()
	flags.StringVar(&l.req.Execline, "execline", "", "run the execline script `TEXT` in place of a command")
	flags.StringVar(&l.req.Sh, "sh", "", "run the shell script `TEXT` in place of a command")
	flags.SetInterspersed(false)
	return l
}

// request takes what follows the flags. After a script and --, that is the script's arguments.
func (l *launcher) request(args []string, untrusted map[string]string) wrapper.Request {
	req := l.req
	if req.Env = untrusted; req.Sh+req.Execline != "" && l.set.ArgsLenAtDash() == 0 {
		req.ScriptArgs = args
	} else {
		req.Argv = args
	}
	return req
}

func (l *launcher) run(args []string) error {
	w, err := l.flags.Open()
	if err == nil {
		warnOfBareAgent(w, args)
		err = l.flags.AdviseStep(w, w.Exec(l.request(args, w.Untrusted)))
	}
	if second := l.flags.WithoutSources(w); second != nil && cli.AsError(err).Status == cli.Failed {
		cli.Warn(os.Stderr, cli.Errorf(cli.AsError(err).Hint, "%s; so this step is tried without the profile's files", cli.AsError(err).Message))
		err = second.Exec(l.request(args, w.Untrusted))
	}
	if l.set.Changed(cli.OrUnwrapped) {
		return l.runUnwrapped(args, cli.AsError(err))
	}
	return err
}

// warnOfBareAgent is for `hermex run claude -p hi`, whose -p is not hermex's.
func warnOfBareAgent(w cli.Opened, args []string) {
	if len(args) == 0 || len(w.Options.Profiles) > 0 || manifest.Summary(filepath.Base(args[0])) == "" {
		return
	}
	name := filepath.Base(args[0])
	if own, err := new(manifest.Manifest).Resolve([]string{name}, nil); err == nil && cli.HasNetwork(own) && !cli.HasPaths(w.Profile()) {
		cli.Warn(os.Stderr, cli.Errorf("put -p "+name+" before the command, or -p strict if this is meant", "no profile is named, so %s has all your files and the whole network", name))
	}
}

// runUnwrapped is for a step of a service that has required = false, and that hermex could not start.
func (l *launcher) runUnwrapped(args []string, cause *wrapper.Error) error {
	_ = services.Unwrapped(os.Stderr, cause.Message, cause.Hint) // only root can leave the note for status
	options := wrapper.Options{Profiles: []string{"inherit"}, Keys: map[string]any{"locale": "inherit", "keep_fd": "all"}}
	if options.Argv0, _ = l.set.GetString(cli.ExecAs); l.set.Changed("ignore-signal") {
		options.Keys["ignore_signal"] = []string{"PIPE"} // no other is added to a declared service's line
	}
	w, err := wrapper.Open(options)
	if err != nil {
		return err
	}
	return w.Exec(l.request(args, nil))
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [--] COMMAND [ARG...]",
		Short: "Run a command under a profile",
		Long: `Run a command, called the child, with the profile's environment and no other.
Flags end at COMMAND, which is looked up on the child's PATH. After a script,
what follows -- is its $1, $2 and so on. Inherited descriptors above 2 are
closed, unless --keep-fd lists them or the child is told of them, as by an
argument such as /dev/fd/5 or by systemd's LISTEN_FDS.

hermex execs the command and is gone, unless --timeout, --inhibit, --home,
--redact, --watch, --record, --network, --secret-hosts, --leftovers end,
--leftovers wait or --runner systemd needs it to stay.

The exit status is the command's own, or 124 after a time-out, 125 if hermex
failed, 126 if the command cannot be run and 127 if it is not found.`,
		Example: `  hermex run cryptsetup status pool
  hermex run -p tls --allow GITHUB_TOKEN gh pr list
  hermex run -p agent --timeout 1m --sh 'make test | tail'`,
	}
	l := newLauncher(cmd.Flags())
	l.flags.AddCompletion(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return l.run(args) }
	return cmd
}
