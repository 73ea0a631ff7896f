package unit

import (
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A profile is what some flags of `hermex run` come to.
type profile struct {
	*manifest.Profile
	name    string   // without the built-in profile that a drop-in adds
	file    string   // the manifest
	unnamed bool     // no flag names a profile
	others  []string // the manifest's own profiles

	viaCredentials, optionalCredentials bool
}

// resolve reads the arguments of `hermex run` with run's own flags, up to the command.
func resolve(args []string) (*profile, error) {
	var flags cli.Flags
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SetInterspersed(false)
	flags.DefinePolicy(set)
	flags.AddProcess()
	cli.AddStep(set)
	set.String("sh", "", "")
	set.String("execline", "", "")
	if set.Parse(args) != nil {
		return nil, cli.Errorf("`hermex run --help` lists the flags", "hermex run would not take its flags")
	}
	options, _, err := flags.Options()
	if err != nil {
		return nil, err
	}
	resolved, err := options.Manifest.Resolve(options.Profiles, options.Keys)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(resolved.Name, "+systemd")
	return &profile{resolved, name, options.Manifest.File, len(options.Profiles) == 0, options.Manifest.Names(), set.Changed(cli.ViaCredentials), set.Changed(cli.OptionalCredentials)}, nil
}
