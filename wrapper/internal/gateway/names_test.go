package gateway

import (
	"flag"
	"net/netip"
	"strings"
	"testing"

	dns "golang.org/x/net/dns/dnsmessage"
	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type failer interface{ Fatalf(string, ...any) }

var listedAt = netip.MustParseAddr("198.18.0.2")

// oneName has listed.test, and no room for full.test.
type oneName struct{ t failer }

func (d oneName) lookUp(name string) (netip.Addr, error) {
	switch plain, _ := hosts.Name(name); {
	case plain != name:
		d.t.Fatalf("%q is looked up", name)
	case name == "listed.test":
		return listedAt, nil
	case name == "full.test":
		return netip.Addr{}, errFull
	}
	return netip.Addr{}, errUnlisted
}

func (oneName) nameOf(ip netip.Addr) string {
	return map[netip.Addr]string{listedAt: "listed.test"}[ip]
}

func query(name string, kind dns.Type) []byte {
	packed, _ := (&dns.Message{Header: dns.Header{ID: 7}, Questions: []dns.Question{{Name: dns.MustNewName(name), Type: kind, Class: dns.ClassINET}}}).Pack()
	return packed
}

// checkQuery takes any bytes. Only the listed name and its address get an answer.
func checkQuery(t failer, packet []byte) (reply dns.Message) {
	packed := answer(packet, oneName{t})
	if packed == nil {
		return reply
	}
	if err := reply.Unpack(packed); err != nil || !reply.Response || packed[0] != packet[0] || packed[1] != packet[1] || len(packed) > 512 || answer(packed, oneName{t}) != nil {
		t.Fatalf("%q got %q: %v", packet, packed, err)
	}
	for _, a := range reply.Answers {
		if name := strings.ToLower(reply.Questions[0].Name.String()); name != "listed.test." && name != "2.0.18.198.in-addr.arpa." || a.Header.Type != reply.Questions[0].Type {
			t.Fatalf("%q got %v", packet, a)
		}
	}
	return reply
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		name string
		kind dns.Type
		code dns.RCode
		body dns.ResourceBody
	}{
		{"Listed.Test.", dns.TypeA, dns.RCodeSuccess, &dns.AResource{A: listedAt.As4()}},
		{"listed.test.", dns.TypeAAAA, dns.RCodeSuccess, nil},
		{"listed.test.", dns.TypeTXT, dns.RCodeSuccess, nil},
		{"other.test.", dns.TypeA, dns.RCodeNameError, nil},
		{"a b.listed.test.", dns.TypeA, dns.RCodeNameError, nil},
		{"full.test.", dns.TypeA, dns.RCodeServerFailure, nil},
		{"2.0.18.198.in-addr.arpa.", dns.TypePTR, dns.RCodeSuccess, &dns.PTRResource{PTR: dns.MustNewName("listed.test.")}},
		{"3.0.18.198.in-addr.arpa.", dns.TypePTR, dns.RCodeNameError, nil},
	} {
		reply := checkQuery(t, query(c.name, c.kind))
		if !reply.Response || reply.RCode != c.code || reply.Questions[0].Name.String() != c.name || (c.body == nil) != (len(reply.Answers) == 0) ||
			c.body != nil && reply.Answers[0].Body.GoString() != c.body.GoString() {
			t.Errorf("%s %v: got %#v", c.name, c.kind, &reply)
		}
	}
}

func TestADamagedQueryGetsNoOtherHostsAddress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		packet := query(rapid.SampledFrom([]string{"listed.test.", "a.listed.test.", "2.0.18.198.in-addr.arpa."}).Draw(t, "name"), dns.Type(rapid.IntRange(1, 28).Draw(t, "type")))
		for range 30 {
			packet[rapid.IntRange(0, len(packet)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
			checkQuery(t, packet)
			checkQuery(t, packet[:rapid.IntRange(0, len(packet)).Draw(t, "length")])
		}
	})
}

func FuzzQuery(f *testing.F) {
	f.Add(query("listed.test.", dns.TypeA))
	f.Add(query("2.0.18.198.in-addr.arpa.", dns.TypePTR))
	f.Fuzz(func(t *testing.T, packet []byte) { checkQuery(t, packet) })
}
