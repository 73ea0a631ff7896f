package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/doctor"
)

func doctorCommand() *cobra.Command {
	var flags cli.Flags
	cmd := &cobra.Command{
		Use:   "doctor [flags]",
		Short: "Test whether a profile keeps a program from your secrets",
		Long: `Plant a made-up secret in processes of hermex's own and in a made-up home, and
have a child under the profile really try each way to it. No other process is
read, and your own variables are not passed on. Then see whether it could change
the real workspace's git hooks, and name your real files and sockets that
profile sealed would hide, and that this profile does not. The network is tried
against servers of doctor's own, on loopback.

The exit status is 1 if a way is open. The ways through files and sockets count
only for a profile that has hide, read_only or writable, and those through the
network only for one that has network.`,
		Example: "  hermex doctor -p sealed",
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := flags.CheckLasting(); err != nil {
				return err
			}
			w, err := flags.Open()
			if err != nil {
				return err
			}
			report, err := doctor.Examine(cmd.Context(), w)
			if err != nil {
				return err
			}
			facts := newTable(cmd)
			for _, fact := range report.Facts {
				facts.add(plain, fact[0], fact[1])
			}
			facts.add(plain)
			facts.print()

			var open []string
			ways, keysSafe := newTable(cmd), true
			for _, way := range report.Ways {
				keysSafe = keysSafe && (way.NoKey || !way.Open && way.Untried == "")
				switch {
				case way.Untried != "":
					ways.add(dim, "untried", way.Name, way.Untried)
				case way.Open && way.Unclaimed:
					ways.add(plain, "open", way.Name, "fix: "+way.Fix)
				case way.Open:
					open = append(open, way.Name)
					ways.add(red, "open", way.Name, "fix: "+way.Fix)
				default:
					ways.add(green, "closed", way.Name)
				}
			}
			ways.print()
			if len(report.Readable) > 0 {
				files := newTable(cmd)
				files.add(plain)
				files.add(bold, "These usually hold or hand out keys, and this profile does not hide them:")
				for _, path := range report.Readable {
					files.add(plain, "  "+path)
				}
				files.print()
			}
			if keysSafe {
				last := newTable(cmd)
				last.add(plain)
				if open != nil {
					last.add(plain, "The status is 1 only because of "+strings.Join(open, ", ")+".")
				}
				last.add(green, "Every way to a key that doctor tries is closed.")
				last.print()
			}
			return finding(open != nil)
		},
	}
	flags.AddPolicy(cmd)
	flags.AddProcess("shield")
	return cmd
}
