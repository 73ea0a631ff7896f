package unit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file finds the filters of a unit that forbid what a profile's network needs.

// auditFilters names all of them at once, since a hardened unit has several.
func auditFilters(h *hardening, c *command, p *profile) error {
	var keys, lines []string
	allow := func(key, with string, items ...string) {
		if len(items) > 0 {
			keys, lines = append(keys, key+"="), append(lines, with+"="+strings.Join(items, " "))
		}
	}
	if !c.has("+") {
		if !h.allowsNamespace("net") || !h.allowsNamespace("mnt") || !h.allowsNamespace("user") && !h.proxyIsRoot(c) {
			allow("RestrictNamespaces", "RestrictNamespaces", "user mnt net")
		}
		allow("RestrictAddressFamilies", "RestrictAddressFamilies", slices.DeleteFunc([]string{"AF_INET", "AF_NETLINK"}, h.allowsFamily)...)
		allow("SystemCallFilter", "SystemCallFilter", h.forbiddenCalls()...)
	}
	// The others apply to the unit's cgroup, and so in every network namespace and after every prefix.
	if h.value("RestrictNetworkInterfaces") != "" && !h.holds("RestrictNetworkInterfaces", "lo") && (p.hostPorts() != nil || p.publishes()) {
		allow("RestrictNetworkInterfaces", "RestrictNetworkInterfaces", "lo")
	}
	if h.deniesBind("udp", 53) {
		allow("SocketBindDeny", "SocketBindAllow", "udp:53")
	}
	for _, port := range slices.Concat(p.hostPorts(), p.published()) {
		if h.deniesBind("tcp", port) {
			allow("SocketBindDeny", "SocketBindAllow", "tcp:"+strconv.Itoa(port))
		}
	}
	if lines == nil {
		return nil
	}
	return cli.Errorf("add to [Service] in a drop-in: "+strings.Join(lines, ", "), "the network of profile %s cannot work under this %s", p.name, strings.Join(slices.Compact(keys), " and "))
}

// auditAddresses looks at those inside the network. The hosts' own are not known before they are resolved.
func auditAddresses(h *hardening, p *profile) error {
	const madeUp = "198.18.0.0/15"
	switch {
	case p.hostPorts() != nil && (h.deniesAddress("127.0.0.1") || h.deniesAddress("198.18.0.2")):
		return cli.Errorf("empty it with IPAddressDeny= in a drop-in; or add IPAddressAllow=localhost "+madeUp+", with the addresses of the hosts and of this machine's resolver",
			"IPAddressDeny= keeps the service from the addresses that the network of profile %s makes up for its hosts", p.name)
	case p.publishes() && h.deniesAddress("127.0.0.1"):
		return cli.Errorf("add IPAddressAllow=localhost in a drop-in", "IPAddressDeny= keeps every client from the ports that profile %s publishes", p.name)
	}
	return nil
}
