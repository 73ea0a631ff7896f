package proxy

import "github.com/hermex-dev/hermex/wrapper/internal/hosts"

type target = hosts.Target

func hostsOf(s secret) hosts.List { return hosts.Parse(s.Hosts, hosts.HTTPS) }

// goesTo reports whether a secret is for this host and port, and whether it is for the host at any port.
func goesTo(s secret, t target) (exactly, host bool) {
	list := hostsOf(s)
	return list.Match(t) != hosts.Unlisted, len(list.Ports(t.Host)) > 0
}
