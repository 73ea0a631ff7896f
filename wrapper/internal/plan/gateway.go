package plan

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// A gateway is where a variable or a setting sends a whole agent in place of its vendor's host. No message names that host, which is a value.
type gateway struct {
	variable string
	target   hosts.Target
	plain    bool // it has no TLS
}

func gatewaysOf(in Input) (list []gateway) {
	if profile.AgentOf(in.Profile).Name == "" {
		return nil
	}
	add := func(variable, address string) {
		if u, err := url.Parse(strings.Trim(address, `"'`)); err == nil && u.Host != "" {
			target, _ := hosts.ParseTarget(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), standin.DefaultPort(u.Scheme)))) // a bad one matches nothing
			list = append(list, gateway{variable, target, u.Scheme == "http"})
		}
	}
	for _, rule := range in.Profile.Allow {
		if strings.HasSuffix(rule.Pattern, "_BASE_URL") {
			add(rule.Pattern, environ.Get(in.Environ, rule.Pattern))
		}
	}
	const ofCodex = "openai_base_url"
	for _, arg := range in.Argv {
		if _, address, found := strings.Cut(arg, ofCodex+"="); found {
			add(ofCodex, address)
		}
	}
	return list
}

// fix says how the gateway gets a key that works.
func (g gateway) fix() string {
	if g.plain {
		return g.variable + " has no TLS, so it gets no real key; give it a token of its own, as in --allow GATEWAY_TOKEN --sh 'KEY_VARIABLE=$GATEWAY_TOKEN exec AGENT'"
	}
	return "the host of " + g.variable + " needs the key too, so give that one as --secret-hosts KEY_VARIABLE=HOST"
}

// warnOfGateways is for one that the agent can reach, and to which the proxy gives none of its keys.
func warnOfGateways(in Input, warnings *fault.Warnings) {
	p := in.Profile
	for _, g := range gatewaysOf(in) {
		var standIns, served []string
		for _, name := range profile.SecretNames(p) {
			if list := p.Secrets[name].Hosts; list != nil {
				standIns, served = append(standIns, name), append(served, list...)
			}
		}
		reached := hosts.Parse(profile.Network(p), hosts.HTTPS, hosts.HTTP).Match(g.target) != hosts.Unlisted
		if standIns != nil && reached && (g.plain || hosts.Parse(served, hosts.HTTPS).Match(g.target) == hosts.Unlisted) {
			warnings.Add(g.fix(), "the host of %s gets only a worthless stand-in for %s", g.variable, strings.Join(standIns, " and "))
		}
	}
}
