package plan

import (
	"cmp"
	"net"
	"net/url"
	"slices"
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
	for _, word := range slices.Concat(in.Argv, in.ScriptArgs, strings.Fields(in.Sh), strings.Fields(in.Execline)) {
		if _, address, found := strings.Cut(word, ofCodex+"="); found {
			add(ofCodex, address)
		}
	}
	return list
}

// fix says how the gateway gets a key that works.
func (g gateway) fix(p *profile.Profile) string {
	key := append(g.lacks(p), "KEY_VARIABLE")[0]
	if g.plain {
		return g.variable + " has no TLS, so it gets no real key; give it a token of its own, as in --allow GATEWAY_TOKEN --sh '" + key + "=$GATEWAY_TOKEN exec AGENT'"
	}
	return "the host of " + g.variable + " needs the key too, so name it in --secret-hosts " + key + "=HOST"
}

// warnOfGateways is for one that the agent can reach, and to which the proxy does not give its key.
func warnOfGateways(in Input, warnings *fault.Warnings) {
	for _, g := range gatewaysOf(in) {
		reached := hosts.Parse(profile.Network(in.Profile), hosts.HTTPS, hosts.HTTP).Match(g.target) != hosts.Unlisted
		if keys := g.lacks(in.Profile); len(keys) > 0 && reached {
			warnings.Add(g.fix(in.Profile), "the host of %s gets only a worthless stand-in for %s", g.variable, strings.Join(keys, " and "))
		}
	}
}

// lacks names the secrets of which the gateway gets only the stand-in. Once it gets one key, only that vendor's others count,
// since the agent may send any of those.
func (g gateway) lacks(p *profile.Profile) (keys []string) {
	agent, vendors := profile.AgentOf(p), []string(nil)
	for _, name := range profile.SecretNames(p) {
		if list := p.Secrets[name].Hosts; !g.plain && hosts.Parse(list, hosts.HTTPS).Match(g.target) != hosts.Unlisted {
			vendors = append(vendors, agent.VendorOf(name))
		} else if list != nil {
			keys = append(keys, name)
		}
	}
	return slices.DeleteFunc(keys, func(name string) bool {
		vendor := agent.VendorOf(name)
		return vendors != nil && (vendor == "" || !slices.Contains(vendors, vendor))
	})
}
