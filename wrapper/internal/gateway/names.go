package gateway

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	dns "golang.org/x/net/dns/dnsmessage"

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
)

// A directory has the names of one network. No query goes any further.
type directory interface {
	lookUp(name string) (netip.Addr, error)
	nameOf(netip.Addr) string // "" for none
}

var (
	errUnlisted = errors.New("the name is not listed")
	errFull     = errors.New("there are too many names")
)

func serveNames(conn *net.UDPConn, d directory) {
	for query := make([]byte, 4096); ; {
		n, from, err := conn.ReadFromUDPAddrPort(query)
		if err != nil {
			continue
		}
		if reply := answer(query[:n], d); reply != nil {
			_, _ = conn.WriteToUDPAddrPort(reply, from) // the client asks again
		}
	}
}

// answer returns nil for what is no query.
func answer(query []byte, d directory) []byte {
	var parser dns.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	reply := dns.Message{Header: dns.Header{
		ID: header.ID, OpCode: header.OpCode, Response: true, Authoritative: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
	}}
	switch questions, err := parser.AllQuestions(); {
	case err != nil || len(questions) != 1:
		reply.RCode = dns.RCodeFormatError
	case header.OpCode != 0 || questions[0].Class != dns.ClassINET:
		reply.Questions, reply.RCode = questions, dns.RCodeNotImplemented
	default:
		var body dns.ResourceBody
		if body, reply.RCode = resolve(questions[0], d); body != nil {
			const seconds = 60
			reply.Answers = []dns.Resource{{Header: dns.ResourceHeader{Name: questions[0].Name, Class: dns.ClassINET, TTL: seconds}, Body: body}}
		}
		reply.Questions = questions
	}
	packed, _ := reply.Pack() // nil for a name that cannot be written back
	return packed
}

// resolve gives a name only an IPv4 address, whichever kinds the real host has.
func resolve(q dns.Question, d directory) (dns.ResourceBody, dns.RCode) {
	name, ok := hosts.Name(q.Name.String())
	if reversed, found := strings.CutSuffix(name, ".in-addr.arpa"); found {
		numbers := strings.Split(reversed, ".")
		slices.Reverse(numbers)
		ip, _ := netip.ParseAddr(strings.Join(numbers, ".")) // no name has the zero value
		if known := d.nameOf(ip); known != "" && q.Type == dns.TypePTR {
			return &dns.PTRResource{PTR: dns.MustNewName(known + ".")}, dns.RCodeSuccess
		}
	}
	if !ok || strings.HasSuffix(name, ".arpa") && !strings.HasSuffix(name, ".home.arpa") {
		return nil, dns.RCodeNameError
	}
	switch ip, err := d.lookUp(name); {
	case errors.Is(err, errUnlisted):
		return nil, dns.RCodeNameError
	case err != nil:
		return nil, dns.RCodeServerFailure
	case q.Type == dns.TypeA:
		return &dns.AResource{A: ip.As4()}, dns.RCodeSuccess
	}
	return nil, dns.RCodeSuccess
}

// isOwnLoopback reports whether a name means this machine, and so for the child its own loopback.
func isOwnLoopback(name string) bool {
	own, _ := os.Hostname() // no name is empty
	return name == hosts.Localhost || strings.HasSuffix(name, "."+hosts.Localhost) || strings.EqualFold(name, own) || IsLoopbackByFile(name)
}

var fileAlone = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, errors.ErrUnsupported }}

// IsLoopbackByFile reports whether /etc/hosts leads a name to this machine's loopback. It sends no query.
func IsLoopbackByFile(name string) bool {
	addresses, _ := fileAlone.LookupNetIP(context.Background(), "ip", name) // a name that is not there has none
	return slices.ContainsFunc(addresses, netip.Addr.IsLoopback)
}
