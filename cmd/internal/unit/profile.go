package unit

import (
	"cmp"
	"io"
	"slices"
	"strconv"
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

	included []string // the files that the manifest includes

	viaCredentials, optionalCredentials bool

	dropped []string        // the unit's variables that it drops, in order
	gives   map[string]bool // the variables for which it has a value of its own
	audited []string        // the kinds of command that have been compared with it
}

func (p *profile) isShielded() bool {
	return p.Shield == "auto" || p.Shield == "required" || cli.HasPaths(p.Profile)
}

// stays reports whether hermex supervises under the profile.
func (p *profile) stays() bool {
	return p.Timeout > 0 || p.Inhibit != "" || p.Redact || p.Runner == "systemd" || p.Home != "" || p.Keys()["watch"] != nil || p.records() || !p.canKeep() || p.Leftovers == "end" || p.Leftovers == "wait"
}

// canKeep reports whether what a step leaves running can do without hermex.
func (p *profile) canKeep() bool { return !p.hasProxy() && p.Home != "scratch" }

// purpose says what the profile does in its namespaces, and what could take the place of that.
func (p *profile) purpose() (does, instead string) {
	if cli.HasNetwork(p.Profile) {
		return "has its network", "do without network"
	}
	if !cli.HasFileRules(p.Profile) {
		return "hides its record", "do without record"
	}
	return "protects its paths and the files of its secrets", "use InaccessiblePaths= and ReadOnlyPaths= in place of the profile's paths"
}

// mostProfiles bounds the work, since each profile is compared with each of the unit's variables.
const mostProfiles = 256

// profileOf resolves the arguments of a step, once for all steps that have the same flags.
func (d *draft) profileOf(args []string) (*profile, error) {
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
	if known := d.profiles[key]; known != nil {
		return known, nil
	}
	if len(d.profiles) == mostProfiles {
		return nil, cli.Errorf("let lines share a profile, or split the unit", "the lines start hermex with more than %d different sets of flags", mostProfiles)
	}
	p, err := d.resolve(args)
	if err == nil {
		p.dropped, p.gives, d.profiles[key] = p.drops(d.variables), p.ownNames(), p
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

func (d *draft) resolve(args []string) (*profile, error) {
	flags, set, err := parseFlags(args)
	if err != nil {
		return nil, err
	}
	if flags.Loaded = d.manifests[flags.Manifest]; flags.Loaded == nil {
		if flags.Loaded, err = d.Root.Manifest(flags); err != nil {
			return nil, err
		}
		d.manifests[flags.Manifest] = flags.Loaded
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
		Profile: resolved, name: cmp.Or(d.ProfileName, strings.TrimSuffix(resolved.Name, "+systemd")),
		file: options.Manifest.File, unnamed: len(options.Profiles) == 0, others: options.Manifest.Names(),
		viaCredentials: set.Changed(cli.ViaCredentials), optionalCredentials: set.Changed(cli.OptionalCredentials),
		included: files[min(1, len(files)):],
	}, nil
}

// files lists what hermex reads of the manifest when the service starts.
func (p *profile) files() []string { return append([]string{p.file}, p.included...) }

// credentials returns the names and patterns of those that the unit itself asks for.
func (s *service) credentials() (names []string) {
	for _, key := range []string{"LoadCredential", "LoadCredentialEncrypted", "SetCredential", "SetCredentialEncrypted", "ImportCredential"} {
		for _, line := range s.list(key) {
			name, _, _ := strings.Cut(line.value, ":")
			names = append(names, name)
		}
	}
	return names
}

func (p *profile) hasProxy() bool { return cli.HasHosts(p.Profile) || cli.HasNetwork(p.Profile) }

// hostPorts returns the ports of all that the network leads to, sorted. It is nil for nowhere.
func (p *profile) hostPorts() (ports []int) {
	add := func(entries []string, bare ...int) {
		for _, entry := range entries {
			colon := strings.LastIndexByte(entry, ':')
			if port, err := strconv.Atoi(entry[colon+1:]); colon >= 0 && err == nil {
				ports = append(ports, port)
			} else if entry != "none" {
				ports = append(ports, bare...)
			}
		}
	}
	entries, _ := p.Keys()["network"].([]string)
	add(entries, 80, 443)
	for _, source := range p.Secrets {
		add(source.Hosts, 443)
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

func (p *profile) publishes() bool { return p.Keys()["publish"] != nil }

// published returns the ports that publish lists by number, sorted.
func (p *profile) published() []int {
	ports, _ := p.Keys()["publish"].([]int)
	words, _ := p.Keys()["publish"].([]string) // beside "all"
	for _, word := range words {
		if port, err := strconv.Atoi(word); err == nil {
			ports = append(ports, port)
		}
	}
	return ports
}

// insistsOn reports whether nothing starts without a credential.
func (p *profile) insistsOn(credential string) bool {
	for _, source := range p.Secrets {
		if source.Credential == credential && !source.Optional {
			return true
		}
	}
	return p.StdinCredential == credential
}

func (p *profile) records() bool { return p.Keys()["record"] != nil }
