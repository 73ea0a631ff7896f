package profile

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestHosts(t *testing.T) {
	for entry, want := range map[string]string{
		"Example.com": "", "example.com:8443": "", "*.example.com:1": "", "localhost": "", "10.0.0.1:443": "", "[::1]": "", "[fe80::1]:8443": "",
		"":                       "is not a host",
		"example.com.":           "is not a host",
		"a.*.example.com":        "is not a host",
		"a.example.com,b.com":    "is not a host",
		"10.0.0":                 "is not a host",
		"*.0.0.1":                "is not a host",
		"::1":                    "is not a host",
		"[10.0.0.1]":             "is not a host",
		"*":                      "to anyone",
		"*.com":                  "to anyone",
		"example.com:":           "has no port",
		"example.com:0":          "has no port",
		"example.com:65536":      "has no port",
		"bücher.example":         "xn--",
		"https://me:canary@a.b/": "is a URL",
	} {
		if err := checkHost(entry); (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "canary")) {
			t.Errorf("%q: got %v, want %q", entry, err, want)
		}
	}
}

func TestABadHostIsQuotedAsFarAsItHoldsNoSecret(t *testing.T) {
	for entry, want := range map[string]string{
		"https://api.example.com":            `"https://api.example.com" is a URL`,
		"https://localhost:8443/":            `"https://localhost:8443/" is a URL`,
		"https://me:canary@a.b/canary?x":     `"https://…@a.b/…" is a URL`,
		"me:canary@a.b":                      `"…@a.b" is a URL`,
		"127.0.0.0/8":                        `"127.0.0.0/8" is a range`,
		"example.com:65536":                  `"example.com:65536" has no port`,
		"example.com:canary":                 `"example.com:…" has no port`,
		"*.com":                              `"*.com" would send`,
		"::1":                                `"::1" is not a host`,
		"a.example.com,b.com":                `"a.example.com,b.com" is not a host`,
		"https://me.canary:12/ab@a.b":        "the entry is a URL",
		"canary/Key+7Jd2":                    "the entry is a URL",
		"me:canary":                          "the entry has no port",
		"canary.Pass!":                       "the entry is not a host",
		"ab.canary0123456789abcdef01234567.": "the entry is not a host",
	} {
		if err := checkHost(entry); err == nil || !strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("%q: got %v, want %s", entry, err, want)
		}
	}
}

// checkAnyHost holds that an entry which passes is a whole host of an address.
func checkAnyHost(t interface{ Fatalf(string, ...any) }, entry string) {
	host := strings.TrimPrefix(entry, "*.")
	if u, err := url.Parse("https://" + host); checkHost(entry) == nil && (err != nil || u.Host != host || u.Hostname() == "" || strings.Contains(host, "*")) {
		t.Fatalf("%q passes", entry)
	}
}

func TestAnyHost(t *testing.T) {
	parts := []string{"*.", "a", ".", "b-c", ":", "443", "[", "]", "::1", "1.2.3.4", "%", "#", " "}
	rapid.Check(t, func(t *rapid.T) {
		checkAnyHost(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 5).Draw(t, "parts"), ""))
	})
}

func FuzzHost(f *testing.F) {
	f.Add("*.example.com:8443")
	f.Fuzz(func(t *testing.T, entry string) { checkAnyHost(t, entry) })
}

func TestALaterSourceKeepsTheHostsAndTheFlagReplacesThem(t *testing.T) {
	m, err := Parse("m.toml", []byte("[profiles.a]\nsecrets.T = { file = '/a', hosts = ['A.test'] }\n[profiles.b]\nuse = ['a']\nsecrets.T.env = 'B'"))
	if err != nil {
		t.Fatal(err)
	}
	flag, _ := hostsFlag.Value([]string{"T=b.test, c.test", "T=d.test"})
	for _, c := range []struct {
		flags map[string]any
		want  string
	}{
		{map[string]any{hostsFlag.Key: flag}, "B [b.test c.test d.test]"},
		{map[string]any{"secrets": map[string]Source{"T": {Env: "C"}}}, "C [a.test]"},
		{nil, "B [a.test]"},
	} {
		p, err := m.Resolve([]string{"b"}, c.flags)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(p.Secrets["T"].Env, " ", p.Secrets["T"].Hosts); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
