package plan

import (
	"cmp"
	"runtime"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// CheckKeys refuses what no way could honour: keys that clash, and with onThisSystem those that it lacks.
func CheckKeys(p *profile.Profile, onThisSystem bool) error {
	for name := range p.Secrets {
		if set, both := p.Set[name]; both {
			return fault.New("keep one of them", "%s is a secret, and is in set too (%s)", fault.Name(name), set.Source)
		}
	}
	goos := "linux"
	if onThisSystem {
		goos = runtime.GOOS
	}
	if err := cmp.Or(checkNetworkKeys(p), checkHostsKeys(p, goos)); err != nil {
		return err
	}
	switch {
	case p.Limit != (profile.Limit{}) && p.Runner != "systemd":
		return fault.New(`add --runner systemd, or runner = "systemd"`, "limit needs the systemd runner")
	case p.Shield == "off" && profile.HasView(p):
		return fault.New("leave the shield on, or do without hide, read_only, writable and a private home", "the shield is off, so the child could reach hidden paths through /proc")
	case p.Leftovers == "keep" && p.Home == "scratch":
		return fault.New(`use leftovers = "wait", or another home`, "leftovers: what is kept running would lose its scratch home")
	case goos != "linux" && profile.PrivateHome(p) != "":
		return fault.New("use a scratch home on this system", "a private home is not available on %s", goos)
	case onThisSystem && runtime.GOOS != "linux":
		if key := profile.Foreign(p, runtime.GOOS); key != "" {
			return fault.New("leave it out on this system", "%s is not available on %s", key, runtime.GOOS)
		}
	}
	return nil
}

// checkHostsKeys refuses the keys that cannot stand beside a secret with hosts.
func checkHostsKeys(p *profile.Profile, goos string) error {
	switch {
	case !profile.HasHosts(p):
		return nil
	case goos != "linux":
		return fault.New("leave hosts out on this system, if the child may hold the real value", "a secret with hosts is not available on %s", goos)
	case p.Shield == "off":
		return fault.New("leave the shield on, or do without hosts", "the shield is off, so the child could read the real value of a secret with hosts in /proc")
	case p.Leftovers == "keep":
		return fault.New(`use leftovers = "wait"`, "leftovers: what is kept running would lose the proxy of a secret with hosts")
	}
	for _, name := range ProxyVariables(p) {
		if _, taken := p.Secrets[name]; taken {
			return fault.New("put it in an env file, from which the proxy takes it", "%s cannot be a secret beside one with hosts, since it leads the child to the proxy", name)
		}
	}
	return nil
}
