package plan

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// checkNetworkKeys refuses the keys that cannot stand beside network, and publish without it.
func checkNetworkKeys(p *profile.Profile) error {
	ports := profile.Published(p)
	switch {
	case !profile.HasNetwork(p) && ports != nil:
		return fault.New("add network, or leave publish out", "publish needs network, since the child has this machine's loopback without it")
	case !profile.HasNetwork(p):
		return nil
	case p.Shield == "off":
		return fault.New("leave the shield on, or do without network", "the shield is off, so the child could reach the host's network through another process")
	case p.Leftovers == "keep":
		return fault.New(`use leftovers = "wait"`, "leftovers: what is kept running would lose its network")
	}
	for name := range p.Secrets {
		if slices.Contains(upstreamVariables(), name) {
			return fault.New("put it in an env file, from which the proxy takes it", "%s cannot be a secret under network, where only hermex-proxy follows it", name)
		}
	}
	if ports != nil {
		list := hosts.Parse(profile.Network(p), hosts.HTTPS, hosts.HTTP)
		for _, port := range slices.Concat(list.Ports(hosts.Localhost), list.Ports("127.0.0.1"), list.Ports("::1")) {
			if slices.Contains(ports, int(port)) {
				return fault.New("keep one of them", "port %d of the loopback is in both network and publish, so each side would lead to the other", port)
			}
		}
	}
	return nil
}

// NetworkKey is the same for two profiles that can share a network.
func NetworkKey(p *profile.Profile) string {
	p = profile.Declared(p)
	words := slices.Concat(profile.Network(p), profile.PortNames(profile.Published(p)))
	for _, name := range profile.SecretNames(p) {
		words = append(append(words, "="), p.Secrets[name].Hosts...)
	}
	return strconv.FormatBool(profile.HasNetwork(p)) + strings.Join(words, " ")
}

// sharedNetwork returns the session's, unless the profile has been given other hosts since.
func sharedNetwork(in Input) *hold.Shared {
	if in.Session.Network == nil || in.Session.NetworkKey != NetworkKey(in.Profile) {
		return nil
	}
	return in.Session.Network
}

// mainPID is 0 unless the launch is a later step of a service whose main process runs, and has a network.
func mainPID(in Input) (pid int) {
	if in.Profile.MaySignal && profile.HasNetwork(in.Profile) {
		pid, _ = strconv.Atoi(environ.Get(in.Environ, "MAINPID"))
	}
	return pid
}

func networkNeeds(in Input) (*standin.Network, hold.NetworkNeeds) {
	p := in.Profile
	order, needs := &standin.Network{Hosts: profile.Network(p)}, hold.NetworkNeeds{Shared: sharedNetwork(in)}
	isService := environ.Get(in.Environ, "SYSTEMD_EXEC_PID") == strconv.Itoa(os.Getpid())
	needs.Live = len(in.Way.Streams) > 0 && (isService || in.Way.Journal)
	agent := profile.AgentOf(p)
	needs.Agent, needs.Unasked, needs.Gateway = agent.Name, agent.Unasked, unlistedGateways(in)
	if rereader := profile.NewRereader(in.Manifest, p, in.Environ); rereader != nil {
		needs.Reread = rereader.Network
	}
	if needs.MainPID = mainPID(in); p.MaySignal { // the ports are the main process's
		return order, needs
	}
	ports := profile.Published(p)
	if order.PublishAll = slices.Contains(ports, profile.AllPorts); order.PublishAll {
		ports = ports[1:]
	}
	order.Publish, order.Serves = ports, isService
	return order, needs
}

// withoutProxies takes out the variables that would send a child's clients to a proxy which they cannot reach.
// hermex-proxy follows them in their place: see proxySettings.
func withoutProxies(rules *policy.Profile, supplied map[string]policy.Value) {
	rules.Set, rules.Deny = maps.Clone(rules.Set), slices.Clone(rules.Deny)
	for _, name := range upstreamVariables() {
		delete(rules.Set, name)
		delete(supplied, name)
		rules.Deny = append(rules.Deny, policy.Rule{Pattern: name, Source: "network, where hermex-proxy follows it for the child", BuiltIn: true})
	}
}

func upstreamVariables() []string {
	return append(slices.Clip(addressVariables), "ALL_PROXY", "all_proxy")
}
