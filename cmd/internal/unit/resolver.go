package unit

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A resolver turns flags into profiles. A unit may have thousands of lines, which share a few.
type resolver struct {
	root      Root
	name      string                        // for messages, in place of the profile's own
	variables map[string]string             // the unit's
	profiles  map[string]*profile           // by their flags
	manifests map[string]*manifest.Manifest // by the flag
}

func newResolver(o *Options, variables map[string]string) *resolver {
	r := &resolver{o.Root, o.ProfileName, variables, map[string]*profile{}, map[string]*manifest.Manifest{}}
	if o.Manifest != nil {
		r.manifests[o.Manifest.File] = o.Manifest
	}
	return r
}

// mostProfiles bounds the work, since each profile is compared with each of the unit's variables.
const mostProfiles = 256

// profileOf resolves the arguments of a step, once for all steps that have the same flags.
func (r *resolver) profileOf(args []string) (*profile, error) {
	_, set, err := parseFlags(args)
	if err != nil {
		return nil, err
	}
	var key string
	_ = set.ParseAll(args, func(flag *pflag.Flag, word string) error {
		if flag.Name != "sh" && flag.Name != "execline" && flag.Name != cli.ExecAs { // these belong to the command
			key += flag.Name + "=" + word + "\x00"
		}
		return nil
	})
	if known := r.profiles[key]; known != nil {
		return known, nil
	}
	if len(r.profiles) == mostProfiles {
		return nil, cli.Errorf("let lines share a profile, or split the unit", "the lines start hermex with more than %d different sets of flags", mostProfiles)
	}
	p, err := r.resolve(args)
	if err == nil {
		p.dropped, p.gives, r.profiles[key] = p.drops(r.variables), p.ownNames(), p
	}
	return p, err
}

// parseFlags reads the arguments of `hermex run` with run's own flags, up to the command.
func parseFlags(args []string) (*cli.Flags, *pflag.FlagSet, error) {
	flags := new(cli.Flags)
	set := pflag.NewFlagSet("run", pflag.ContinueOnError)
	set.SetOutput(io.Discard)
	set.SetInterspersed(false)
	flags.DefinePolicy(set)
	flags.AddProcess()
	cli.AddStep(set)
	set.String("sh", "", "")
	set.String("execline", "", "")
	if set.Parse(args) != nil {
		return nil, nil, cli.Errorf("`hermex run --help` lists the flags", "hermex run would not take its flags")
	}
	return flags, set, nil
}

func (r *resolver) resolve(args []string) (*profile, error) {
	flags, set, err := parseFlags(args)
	if err != nil {
		return nil, err
	}
	if flags.Loaded = r.manifests[flags.Manifest]; flags.Loaded == nil {
		if flags.Loaded, err = r.root.Manifest(flags); err != nil {
			return nil, err
		}
		r.manifests[flags.Manifest] = flags.Loaded
	}
	options, _, err := flags.Options()
	if err != nil {
		return nil, err
	}
	files := options.Manifest.Files()
	resolved, err := options.Manifest.Resolve(options.Profiles, options.Keys)
	if err != nil {
		return nil, err
	}
	resolved.MaySignal = set.Changed(cli.MaySignal)
	return &profile{
		Profile: resolved, name: cmp.Or(r.name, strings.TrimSuffix(resolved.Name, "+systemd")),
		file: options.Manifest.File, unnamed: len(options.Profiles) == 0, others: options.Manifest.Names(),
		viaCredentials: set.Changed(cli.ViaCredentials), optionalCredentials: set.Changed(cli.OptionalCredentials),
		included: files[min(1, len(files)):],
	}, nil
}
