package hosts

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// A Reach is how far inward an address leads.
type Reach int

// The reaches. A wildcard leads only to the first, and no name to the last.
const (
	Public Reach = iota
	Private
	Loopback
	Special // link-local, a cloud's metadata, or no single host
)

func (r Reach) String() string {
	return [...]string{"public", "private", "loopback", "link-local or special"}[r]
}

// MadeUp returns the range from which a child's names get their addresses. RFC 2544 keeps it off the internet.
func MadeUp() netip.Prefix { return netip.PrefixFrom(netip.AddrFrom4([4]byte{198, 18}), 15) }

func prefixes(text string) func() []netip.Prefix {
	return sync.OnceValue(func() (list []netip.Prefix) {
		for word := range strings.FieldsSeq(text) {
			list = append(list, netip.MustParsePrefix(word))
		}
		return list
	})
}

var (
	// The last four are the metadata services that are not link-local: Alibaba's, Azure's, Amazon's and Google's.
	special = prefixes("0.0.0.0/8 169.254.0.0/16 224.0.0.0/4 255.255.255.255/32 fe80::/10 ff00::/8 100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128")
	// A Teredo address and one of a site's own NAT64 hide an IPv4 address in no fixed place.
	private = prefixes("10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 240.0.0.0/4 fc00::/7 fec0::/10 2001::/32 64:ff9b:1::/48")
	// These have an IPv4 address right after the prefix: compatible, mapped, translated, NAT64 and 6to4.
	carriers = prefixes("::/96 ::ffff:0:0/96 ::ffff:0:0:0/96 64:ff9b::/96 2002::/16")
)

// ReachOf judges an address, and the IPv4 address that hides in it. own has those of this machine, which count as private.
func ReachOf(ip netip.Addr, own []netip.Addr) Reach {
	ip = ip.WithZone("")
	inner := ip
	for _, carrier := range carriers() {
		if bytes := ip.As16(); carrier.Contains(ip) && !ip.IsLoopback() {
			inner = netip.AddrFrom4([4]byte(bytes[carrier.Bits()/8:]))
		}
	}
	holds := func(p netip.Prefix) bool { return p.Contains(inner) }
	switch {
	case !ip.IsValid() || slices.ContainsFunc(special(), holds):
		return Special
	case inner.IsLoopback():
		return Loopback
	case slices.ContainsFunc(private(), holds) || slices.Contains(own, inner) || slices.Contains(own, ip):
		return Private
	}
	return Public
}
