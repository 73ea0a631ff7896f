package main

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

func launchCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "launch FILE [ARG...]",
		Short: "Run a wrapper; its #! line calls this",
		Long: `Run the command of a wrapper under the wrapper's default profile. Every ARG is
passed on untouched. The exit status is as for run.`,
		Args: takes(1, -1),
		RunE: func(_ *cobra.Command, args []string) error { return launch(args[0], args[1:]) },
	}
}

func launch(file string, args []string) error {
	m, err := manifest.Load(file)
	if err != nil {
		return err
	}
	if m.Command == nil {
		return cli.Errorf(`add command = ["PROGRAM"] at the top, or make a wrapper with `+"`hermex wrap`", "%s has no command to launch", file)
	}
	takeAppArmorProfile(m)
	w, err := wrapper.Open(wrapper.Options{Manifest: m})
	if err != nil {
		return err
	}
	return w.Exec(wrapper.Request{Argv: slices.Concat(m.Command, args)})
}

// takeAppArmorProfile starts hermex again by its own path, for a wrapper that needs a user namespace.
// AppArmor goes by the file that was executed, which is the wrapper, and so does the process's name.
func takeAppArmorProfile(m *manifest.Manifest) {
	if _, err := os.Stat("/etc/apparmor.d/hermex"); err != nil || os.Geteuid() == 0 {
		return
	}
	self, _ := os.Executable()
	name, err := os.ReadFile("/proc/self/comm")
	if err != nil || string(name) == "hermex\n" || filepath.Base(self) != "hermex" {
		return
	}
	if p, err := m.Resolve(nil, nil); err == nil && cli.HasPaths(p) {
		//hermex:allow this is hermex itself, with nothing decided yet
		_ = syscall.Exec(self, os.Args, os.Environ()) // the launch then says what it lacks
	}
}
