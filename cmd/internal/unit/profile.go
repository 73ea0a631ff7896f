package unit

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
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

// files lists what hermex reads of the manifest when the service starts.
func (p *profile) files() []string { return append([]string{p.file}, p.included...) }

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

// credentials returns those that the profile reads by name.
func (p *profile) credentials() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		names = append(names, p.Secrets[name].Credential)
	}
	return slices.DeleteFunc(append(names, p.StdinCredential), func(name string) bool { return name == "" })
}

// drops returns those of the variables that a child under the profile would not get, in order.
func (p *profile) drops(variables map[string]string) (names []string) {
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if _, declared := p.Secrets[name]; !declared {
			environ = append(environ, name+"="+variables[name])
		}
	}
	for _, d := range policy.Decide(&p.Profile.Profile, policy.Input{Environ: environ}).Decisions {
		if d.Action == policy.Dropped {
			names = append(names, d.Name)
		}
	}
	return names
}

// missing returns those of systemd's own variables that the profile does not pass.
func (p *profile) missing(names ...string) []string {
	variables := map[string]string{}
	for _, name := range names {
		variables[name] = "1"
	}
	return p.drops(variables)
}

// surprises leaves out the dropped variables that the profile denies, or that its proxy reads.
func (p *profile) surprises(names []string) []string {
	var environ []string
	for _, name := range names {
		environ = append(environ, name+"=1")
	}
	expected := map[string]bool{"SSL_CERT_FILE": cli.HasHosts(p.Profile), "SSL_CERT_DIR": cli.HasHosts(p.Profile)}
	for _, d := range policy.Decide(&p.Profile.Profile, policy.Input{Environ: environ}).Decisions {
		expected[d.Name] = expected[d.Name] || d.Cause == policy.Denied
	}
	return slices.DeleteFunc(names, func(name string) bool { return expected[name] })
}

// ownNames returns the variables for which the profile has a value of its own.
func (p *profile) ownNames() map[string]bool {
	names := map[string]bool{}
	for _, d := range policy.Decide(&p.Profile.Profile, policy.Input{}).Decisions {
		names[d.Name] = d.Action == policy.Set
	}
	for name := range p.Secrets {
		names[name] = true
	}
	return names
}
