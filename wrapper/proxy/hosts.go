package proxy

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

const httpsPort = "443"

// A target is a host and a port, each in one spelling.
type target struct{ host, port string }

// parseTarget reads what a tunnel leads to. Only a plain name or an IP address passes, so that the
// proxy, the resolver and a further proxy all take it for the same host.
func parseTarget(text string) (t target, ok bool) {
	host, port, err := net.SplitHostPort(text)
	number, badPort := strconv.ParseUint(port, 10, 16)
	if err != nil || badPort != nil {
		return t, false
	}
	t.port = strconv.FormatUint(number, 10)
	if ip, err := netip.ParseAddr(host); err == nil {
		t.host = ip.Unmap().String()
		return t, ip.Zone() == ""
	}
	host = strings.TrimSuffix(host, ".")
	for label := range strings.SplitSeq(host, ".") {
		if label == "" || !ascii.MadeOf(label, "_-") {
			return t, false
		}
	}
	t.host = strings.ToLower(host)
	return t, true
}

func (t target) String() string { return net.JoinHostPort(t.host, t.port) }

// authority is the target as an HTTPS address has it.
func (t target) authority() string { return strings.TrimSuffix(t.String(), ":"+httpsPort) }

// A pattern is an entry of hosts. With below, it means every name under the host, and not the host itself.
type pattern struct {
	target
	below bool
}

// patterns leaves out an entry that cannot be read, which then matches nothing.
func patterns(s secret) (list []pattern) {
	for _, entry := range s.Hosts {
		entry, below := strings.CutPrefix(entry, "*.")
		for _, text := range []string{entry, entry + ":" + httpsPort} {
			if t, ok := parseTarget(text); ok {
				list = append(list, pattern{t, below})
			}
		}
	}
	return list
}

func (p pattern) hasHost(host string) bool {
	if !p.below {
		return host == p.host
	}
	_, notIP := netip.ParseAddr(host)
	return notIP != nil && strings.HasSuffix(host, "."+p.host)
}

// goesTo reports whether a secret is for this host and port, and whether it is for the host at any port.
func goesTo(s secret, t target) (exactly, host bool) {
	for _, p := range patterns(s) {
		if p.hasHost(t.host) {
			exactly, host = exactly || p.port == t.port, true
		}
	}
	return exactly, host
}
