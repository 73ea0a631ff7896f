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

// A gateway is where a variable or a setting sends a whole agent in place of a vendor's host. No message names that host, which is a value.
type gateway struct {
	variable string
	key      string // the usual one of that vendor
	target   hosts.Target
	plain    bool // it has no TLS
}

// gatewaysOf looks in the variables env, and then in the command and its scripts.
func gatewaysOf(in Input, env []string) (list []gateway) {
	agent := profile.AgentOf(in.Profile)
	if agent.Name == "" {
		return nil
	}
	command := strings.Join(slices.Concat(in.Argv, in.ScriptArgs, []string{in.Sh, in.Execline}), " ")
	for _, g := range []gateway{
		{variable: "ANTHROPIC_BASE_URL", key: "ANTHROPIC_API_KEY"},
		{variable: "GOOGLE_GEMINI_BASE_URL", key: "GEMINI_API_KEY"},
		{variable: "OPENAI_BASE_URL", key: "OPENAI_API_KEY"},
		{variable: "openai_base_url", key: "OPENAI_API_KEY"}, // a setting of Codex
	} {
		u, err := url.Parse(cmp.Or(assigned(command, g.variable), environ.Get(env, g.variable)))
		if err == nil && u.Host != "" && agent.VendorOf(g.key) != "" {
			g.target, _ = hosts.ParseTarget(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), standin.DefaultPort(u.Scheme)))) // a bad one matches nothing
			g.plain = u.Scheme == "http"
			list = append(list, g)
		}
	}
	return list
}

// assigned returns the address that a command spells out after name=, without a shell's quotes, or "".
func assigned(command, name string) string {
	_, rest, _ := strings.Cut(command, name+"=")
	rest = strings.TrimLeft(rest, `"'\`) + " "
	if !strings.HasPrefix(rest, "http") {
		return ""
	}
	return rest[:strings.IndexAny(rest, " \t\n\"'\\`;&|)")]
}

// fix says how the gateway gets a key that works.
func (g gateway) fix(p *profile.Profile) string {
	keys := g.lacks(p)
	if keys == nil {
		keys = []string{g.key}
	}
	if g.plain {
		return g.variable + " has no TLS, so it gets no real key; unset " + strings.Join(keys, " and ") +
			", and give it a token of its own, as in --allow GATEWAY_TOKEN --sh '" + keys[0] + "=$GATEWAY_TOKEN exec AGENT'"
	}
	hint, host := "the host of "+g.variable+" needs the key too, so name it in", "HOST"
	if g.target.Port != hosts.HTTPS {
		host += ":PORT"
	}
	for _, key := range keys {
		hint += " --secret-hosts " + key + "=" + host
	}
	return hint
}

// listed reports whether the agent can reach the gateway.
func (g gateway) listed(p *profile.Profile) bool {
	return hosts.Parse(profile.Network(p), hosts.HTTPS, hosts.HTTP).Match(g.target) != hosts.Unlisted
}

// lacks names the keys of the gateway's vendor of which it gets only the stand-in. The agent may send any of them,
// unless the user has given the gateway a secret of its own.
func (g gateway) lacks(p *profile.Profile) (keys []string) {
	agent := profile.AgentOf(p)
	for _, name := range profile.SecretNames(p) {
		list, vendor := p.Secrets[name].Hosts, agent.VendorOf(name)
		gets := !g.plain && hosts.Parse(list, hosts.HTTPS).Match(g.target) != hosts.Unlisted
		if gets && vendor == "" {
			return nil
		}
		if !gets && list != nil && vendor == agent.VendorOf(g.key) {
			keys = append(keys, name)
		}
	}
	return keys
}

// warnOfGateways is for one that the agent can reach, and to which the proxy does not give its key. env is the child's.
func warnOfGateways(in Input, env []string, warnings *fault.Warnings) {
	for _, g := range gatewaysOf(in, env) {
		if keys := g.lacks(in.Profile); keys != nil && g.listed(in.Profile) {
			warnings.Add(g.fix(in.Profile), "the host of %s gets only a worthless stand-in for %s", g.variable, strings.Join(keys, " and "))
		}
	}
}

// unlistedGateways adds to the hint for a refused host. It is needed before the child's variables are decided.
func unlistedGateways(in Input) (hint string) {
	var env []string
	for name, value := range in.Profile.Set {
		env = append(env, name+"="+value.Text)
	}
	for _, g := range gatewaysOf(in, append(env, in.Environ...)) {
		if !g.listed(in.Profile) {
			hint += "; but " + g.fix(in.Profile)
		}
	}
	return hint
}
