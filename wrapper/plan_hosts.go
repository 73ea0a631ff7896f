package wrapper

import (
	"cmp"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

func hasHosts(p *manifest.Profile) bool {
	for _, source := range p.Secrets {
		if source.Hosts != nil {
			return true
		}
	}
	return false
}

// hosts returns those of each secret that has some, or nil.
func (p *plan) hosts() (all map[string][]string) {
	for name, source := range p.profile.Secrets {
		if source.Hosts == nil {
			continue
		}
		if all == nil {
			all = map[string][]string{}
		}
		all[name] = slices.Clone(source.Hosts)
	}
	return all
}

// checkHostsKeys refuses the keys that cannot stand beside a secret with hosts.
func checkHostsKeys(p *manifest.Profile, goos string) error {
	switch {
	case !hasHosts(p):
		return nil
	case goos != "linux":
		return fault.New("leave hosts out on this system, if the child may hold the real value", "a secret with hosts is not available on %s", goos)
	case p.Shield == "off":
		return fault.New("leave the shield on, or do without hosts", "the shield is off, so the child could read the real value of a secret with hosts in /proc")
	case p.Leftovers == "keep":
		return fault.New(`use leftovers = "wait"`, "leftovers: what is kept running would lose the proxy of a secret with hosts")
	}
	for _, name := range slices.Sorted(maps.Keys(proxy{}.variables(p))) {
		if _, taken := p.Secrets[name]; taken {
			return fault.New("put it in an env file, from which the proxy takes it", "%s cannot be a secret beside one with hosts, since it leads the child to the proxy", name)
		}
	}
	return nil
}

// checkHosts refuses a launch in which the child would have a real value beside its stand-in.
func (p *plan) checkHosts() error {
	if !hasHosts(p.profile) || !p.here() {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.hosts())) {
		if err := cmp.Or(p.checkHidden(name), p.checkWithheld(name)); err != nil {
			return p.aboutSecret(name, err)
		}
	}
	return nil
}

func (p *plan) checkWithheld(name string) error {
	if p.supply.standIns[name] == "" {
		return nil // it has not been fetched yet
	}
	const gets = "it has hosts, but the child would get its real value "
	value := asVariable(p.supply.secrets[name])
	for _, other := range p.secretNames() {
		if p.supply.standIns[other] == "" && strings.Contains(p.supply.secrets[other], value) {
			return fault.New("give that secret hosts too, or take it out", gets+"in secret %s", fault.Name(other))
		}
	}
	for _, entry := range p.Env {
		if variable, text, _ := strings.Cut(entry, "="); strings.Contains(text, value) {
			return fault.New("put that name in deny, or take it out of what sets it", gets+"in %s", fault.Name(variable))
		}
	}
	if i := slices.IndexFunc(p.Args, func(arg string) bool { return strings.Contains(arg, value) }); i >= 0 {
		return fault.New("let the child expand the variable, as in --sh '… $NAME …' with single quotes", gets+"in argument %d", i)
	}
	return nil
}

// warnOfMissingProxy is no error, since a machine that only builds the system needs no proxy.
func (p *plan) warnOfMissingProxy() {
	if !hasHosts(p.profile) || runtime.GOOS != "linux" {
		return
	}
	if _, err := findProxy(p.proxyProgram); err != nil {
		p.warn(fault.From(err).Hint, "secrets: %s", fault.From(err).Message)
	}
}
