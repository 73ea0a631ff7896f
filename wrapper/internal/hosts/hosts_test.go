package hosts

import (
	"flag"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type failer interface{ Fatalf(string, ...any) }

var sample = Parse([]string{"exact.test", "*.wild.test", "git.test:22", "*.deep.wild.test:8", "*:99", "10.0.0.5:2049", "[2001:db8::5]", "localhost:5432"}, HTTPS, HTTP)

// checkTarget compares the list with a second reading of its entries.
func checkTarget(t failer, text string) {
	parsed, ok := ParseTarget(text)
	if !ok {
		return
	}
	if again, ok := ParseTarget(parsed.String()); !ok || again != parsed || strings.ContainsAny(parsed.Host, "/@%\\ \r\n\x00[]*\"ABCDEF") || len(parsed.Host) > 253 {
		t.Fatalf("%q became %q, and then %q", text, parsed, again)
	}
	want, usual := Unlisted, parsed.Port == 443 || parsed.Port == 80
	_, notIP := netip.ParseAddr(parsed.Host)
	switch host, port := parsed.Host, parsed.Port; {
	case usual && (host == "exact.test" || host == "2001:db8::5"), slices.Contains([]string{"git.test:22", "10.0.0.5:2049", "localhost:5432"}, parsed.String()):
		want = Exact
	case usual && strings.HasSuffix(host, ".wild.test"), port == 8 && strings.HasSuffix(host, ".deep.wild.test"), port == 99 && notIP != nil && strings.Contains(host, "."):
		want = Wild
	}
	if got := sample.Match(parsed); got != want || slices.Contains(sample.Ports(parsed.Host), parsed.Port) != (want != Unlisted) {
		t.Fatalf("%q: got %v, want %v", text, got, want)
	}
	if Parse([]string{parsed.Entry()}, HTTPS, HTTP).Match(parsed) != Exact {
		t.Fatalf("the entry %q does not allow %q", parsed.Entry(), text)
	}
}

func TestAListAllowsWhatItsEntriesSay(t *testing.T) {
	parts := []string{"a", "A.", ".", "exact", "git", ".wild", ".deep", ".test", ".TEST.", "wild.test", "\u212a", "@", "*", "\x00", "%", "localhost", "[2001:DB8::5]", "[::ffff:10.0.0.5]", "10.0.0.5"}
	ports := []string{":443", ":80", ":080", ":22", ":8", ":99", ":2049", ":5432", ":65979", ""}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			checkTarget(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4).Draw(t, "host"), "")+rapid.SampledFrom(ports).Draw(t, "port"))
		}
	})
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"a.wild.test:443", "evilwild.test:80", "[::ffff:10.0.0.5]:2049", "x.y:99"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { checkTarget(t, text) })
}

// A resolver or a further proxy could take each of these for an address, or for another name.
func TestWhatIsNoName(t *testing.T) {
	for _, text := range []string{"", ".", "a..b", "a.b..", "127.1", "2130706433", "0x7f.0x1", "0X7F000001", "a.test\x00.wild.test", "a b", "\u212a.test", strings.Repeat("a", 64), strings.Repeat("a.", 127) + "a"} {
		if name, ok := Name(text); ok {
			t.Errorf("%q is the name %q", text, name)
		}
	}
}

func TestReach(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("198.51.100.1"), netip.MustParseAddr("2001:db8::1")}
	for want, list := range map[Reach]string{
		Public:   "203.0.113.1 198.51.100.2 172.32.0.1 100.128.0.1 198.20.0.1 2001:db8::2 64:ff9b::cb00:7101 2002:cb00:7101::1",
		Private:  "10.1.2.3 172.31.0.1 192.168.1.1 100.64.0.1 198.19.0.1 198.51.100.1 2001:db8::1 fd12::1 2001:0:1::1 64:ff9b:1::1",
		Loopback: "127.0.0.1 127.9.9.9 ::1",
		Special:  "0.0.0.0 0.1.2.3 :: 169.254.169.254 fe80::1 fe80::1%eth0 224.0.0.1 ff02::1 255.255.255.255 100.100.100.200 168.63.129.16 fd00:ec2::254",
	} {
		for text := range strings.FieldsSeq(list) {
			if got := ReachOf(netip.MustParseAddr(text), own); got != want {
				t.Errorf("%s is %v, not %v", text, got, want)
			}
		}
	}
	if got := ReachOf(netip.Addr{}, nil); got != Special {
		t.Errorf("no address is %v", got)
	}
}

func TestAnAddressInsideAnotherIsJudgedAsItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := [4]byte(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "address"))
		copy(v[:], rapid.SampledFrom([]string{"\x0a", "\x7f", "\xa9\xfe", "\xc0\xa8", "\xcb"}).Draw(t, "range"))
		inner := netip.AddrFrom4(v)
		for _, own := range [][]netip.Addr{nil, {inner}} {
			for _, form := range [][16]byte{
				{12: v[0], v[1], v[2], v[3]}, {10: 0xff, 0xff, v[0], v[1], v[2], v[3]}, {8: 0xff, 0xff, 12: v[0], v[1], v[2], v[3]},
				{1: 0x64, 0xff, 0x9b, 12: v[0], v[1], v[2], v[3]}, {0x20, 2, v[0], v[1], v[2], v[3], 15: 1},
			} {
				if outer := netip.AddrFrom16(form); ReachOf(outer, own) != ReachOf(inner, own) {
					t.Fatalf("%v is %v, and %v is %v", outer, ReachOf(outer, own), inner, ReachOf(inner, own))
				}
			}
		}
	})
}
