package unit

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file finds the filters of a unit that forbid what a profile's network needs.

// auditFilters names all of them at once, since a hardened unit has several.
func (d *draft) auditFilters(c *command, p *profile) error {
	var keys, lines []string
	allow := func(key, with string, items ...string) {
		if len(items) > 0 {
			keys, lines = append(keys, key+"="), append(lines, with+"="+strings.Join(items, " "))
		}
	}
	if !c.has("+") {
		if !d.allowsNamespace("net") || !d.allowsNamespace("mnt") || !d.allowsNamespace("user") && !d.proxyIsRoot(c) {
			allow("RestrictNamespaces", "RestrictNamespaces", "user mnt net")
		}
		allow("RestrictAddressFamilies", "RestrictAddressFamilies", slices.DeleteFunc([]string{"AF_INET", "AF_NETLINK"}, func(family string) bool {
			return d.value("RestrictAddressFamilies") == "" || d.holds("RestrictAddressFamilies", family)
		})...)
		allow("SystemCallFilter", "SystemCallFilter", d.forbiddenCalls()...)
	}
	// The others apply to the unit's cgroup, and so in every network namespace and after every prefix.
	if d.value("RestrictNetworkInterfaces") != "" && !d.holds("RestrictNetworkInterfaces", "lo") && (p.hostPorts() != nil || p.publishes()) {
		allow("RestrictNetworkInterfaces", "RestrictNetworkInterfaces", "lo")
	}
	if d.deniesBind("udp", 53) {
		allow("SocketBindDeny", "SocketBindAllow", "udp:53")
	}
	for _, port := range slices.Concat(p.hostPorts(), p.published()) {
		if d.deniesBind("tcp", port) {
			allow("SocketBindDeny", "SocketBindAllow", "tcp:"+strconv.Itoa(port))
		}
	}
	if lines == nil {
		return nil
	}
	return cli.Errorf("add to [Service] in a drop-in: "+strings.Join(lines, ", "), "the network of profile %s cannot work under this %s", p.name, strings.Join(slices.Compact(keys), " and "))
}

// forbiddenCalls knows only the groups that units are seen to take away. hermex names any other call when it starts.
func (s *service) forbiddenCalls() (items []string) {
	if s.has("SystemCallFilter") && !s.holds("SystemCallFilter", "@mount") {
		items = append(items, "@mount", "@sandbox")
	}
	for _, call := range [][]string{{"capset", "@privileged"}, {"pipe2", "@ipc"}, {"@network-io"}, {"setns"}, {"unshare"}} {
		if s.removesCall(call...) {
			items = append(items, call[0])
		}
	}
	return items
}

// removesCall takes a call and its groups. @system-service has each one that is asked about.
func (s *service) removesCall(names ...string) bool {
	return s.lastSays("SystemCallFilter", append(names, "@system-service")...) == removed
}

// deniesBind is for IPv4. A rule is "any", or some of FAMILY:PROTOCOL:PORTS.
func (s *service) deniesBind(protocol string, port int) bool {
	matches := func(rule string) bool {
		for part := range strings.SplitSeq(rule, ":") {
			low, high, isRange := strings.Cut(part, "-")
			first, _ := strconv.Atoi(low) // a word is no port
			last, _ := strconv.Atoi(high)
			if part != "any" && part != "ipv4" && part != protocol && port != first && (!isRange || port < first || port > last) {
				return false
			}
		}
		return true
	}
	return slices.ContainsFunc(s.words("SocketBindDeny"), matches) && !slices.ContainsFunc(s.words("SocketBindAllow"), matches)
}

// auditAddresses looks at those inside the network. The hosts' own are not known before they are resolved.
func (d *draft) auditAddresses(p *profile) error {
	const madeUp = "198.18.0.0/15"
	switch {
	case p.hostPorts() != nil && (d.deniesAddress("127.0.0.1") || d.deniesAddress("198.18.0.2")):
		return cli.Errorf("empty it with IPAddressDeny= in a drop-in; or add IPAddressAllow=localhost "+madeUp+", with the addresses of the hosts and of this machine's resolver",
			"IPAddressDeny= keeps the service from the addresses that the network of profile %s makes up for its hosts", p.name)
	case p.publishes() && d.deniesAddress("127.0.0.1"):
		return cli.Errorf("add IPAddressAllow=localhost in a drop-in", "IPAddressDeny= keeps every client from the ports that profile %s publishes", p.name)
	}
	return nil
}

func (s *service) deniesAddress(address string) bool {
	covers := func(key string) bool {
		return slices.ContainsFunc(s.words(key), func(word string) bool {
			prefix, _ := netip.ParsePrefix(word) // one that is not valid contains nothing
			return word == "any" || word == address || word == "localhost" && address == "127.0.0.1" || prefix.Contains(netip.MustParseAddr(address))
		})
	}
	return covers("IPAddressDeny") && !covers("IPAddressAllow")
}
