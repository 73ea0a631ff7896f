// Package hosts matches names and ports against the entries of network and of a secret's hosts, and judges addresses.
// It does no I/O. Package profile has refused malformed entries, and one that still comes here matches nothing.
package hosts

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// The ports that an entry without one can mean.
const (
	HTTPS = 443
	HTTP  = 80
)

// Localhost is the name of the host's loopback in an entry.
const Localhost = "localhost"

// Name returns the one spelling of a host's name. Only a plain one passes, so that the proxy, the
// resolver and a further proxy all take it for the same host. None ends in a number, as 127.1 and 0x7f.1 do.
func Name(text string) (name string, ok bool) {
	text = strings.TrimSuffix(text, ".")
	last := ""
	for last = range strings.SplitSeq(text, ".") {
		if last == "" || len(last) > 63 || !ascii.MadeOf(last, "_-") {
			return "", false
		}
	}
	digits, hex := strings.CutPrefix(strings.ToLower(last), "0x")
	if len(text) > 253 || strings.Trim(digits, "0123456789") == "" || hex && strings.Trim(digits, "0123456789abcdef") == "" {
		return "", false
	}
	return strings.ToLower(text), true
}

// A Target is a name or an address and a port, each in one spelling.
type Target struct {
	Host string
	Port uint16
}

// ParseTarget reads HOST:PORT.
func ParseTarget(text string) (t Target, ok bool) {
	host, port, err := net.SplitHostPort(text)
	number, badPort := strconv.ParseUint(port, 10, 16)
	if err != nil || badPort != nil {
		return t, false
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		return Target{ip.Unmap().String(), uint16(number)}, ip.Zone() == ""
	}
	host, ok = Name(host)
	return Target{host, uint16(number)}, ok
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// Authority is the target as an HTTPS address has it.
func (t Target) Authority() string { return strings.TrimSuffix(t.String(), ":443") }

// Entry is the shortest one of network that allows the target.
func (t Target) Entry() string {
	if t.IsNamed() && (t.Port == HTTPS || t.Port == HTTP) {
		return t.Host
	}
	return t.String()
}

// IsNamed is false for an address, and for localhost, which stands for two.
func (t Target) IsNamed() bool {
	_, notIP := netip.ParseAddr(t.Host)
	return notIP != nil && t.Host != Localhost
}

// A Match says how a List has a target.
type Match int

// The matches.
const (
	Unlisted Match = iota
	Wild
	Exact
)

// A List has the ports of each host, and of each wildcard.
type List struct {
	exact map[string][]uint16
	below map[string][]uint16 // by the domain, which is "" for *
}

// Parse reads entries. One without a port means the usual ports.
func Parse(entries []string, usual ...uint16) List {
	l := List{map[string][]uint16{}, map[string][]uint16{}}
	for _, entry := range entries {
		table, anyName := l.exact, entry == "*" || strings.HasPrefix(entry, "*:")
		if anyName {
			table, entry = l.below, "any"+entry[1:]
		} else if domain, wild := strings.CutPrefix(entry, "*."); wild {
			table, entry = l.below, domain
		}
		t, ok := ParseTarget(entry)
		ports := []uint16{t.Port}
		if !ok {
			t, ok = ParseTarget(entry + ":0")
			ports = usual
		}
		if anyName {
			t.Host = ""
		}
		if ok {
			table[t.Host] = append(table[t.Host], ports...)
		}
	}
	return l
}

// wildPorts leaves out the domain itself, and under * a name without a dot, which is never public.
func (l List) wildPorts(host string) (ports []uint16) {
	if !(Target{Host: host}).IsNamed() || !strings.Contains(host, ".") {
		return nil
	}
	for more := true; more; {
		_, host, more = strings.Cut(host, ".")
		ports = append(ports, l.below[host]...)
	}
	return ports
}

// Ports lists those that a host has, sorted.
func (l List) Ports(host string) []uint16 {
	return slices.Compact(slices.Sorted(slices.Values(append(l.wildPorts(host), l.exact[host]...))))
}

// Match prefers an exact entry.
func (l List) Match(t Target) Match {
	switch {
	case slices.Contains(l.exact[t.Host], t.Port):
		return Exact
	case slices.Contains(l.wildPorts(t.Host), t.Port):
		return Wild
	}
	return Unlisted
}

// Hosts lists the names, the addresses and the wildcards' domains, in no order.
func (l List) Hosts() (list []string) {
	for _, table := range []map[string][]uint16{l.exact, l.below} {
		for host := range table {
			list = append(list, host)
		}
	}
	return list
}
