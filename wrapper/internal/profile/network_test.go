package profile

import (
	"slices"
	"strings"
	"testing"
)

func TestAMalformedNetworkIsRefusedWithTheFix(t *testing.T) {
	for line, want := range map[string]string{
		`network = "example.com"`:                               `write network = ["example.com"]`,
		`network = true`:                                        "network = [] for nowhere",
		`network = [""]`:                                        "is not a host",
		`network = ["https://me:pw@a.test/x"]`:                  `"https://…@a.test/…" is a URL`,
		`network = ["10.0.0.0/8"]`:                              "list each address on its own",
		`network = ["a.test:*"]`:                                "has no port from 1 to 65535",
		`network = ["a.test:80-90"]`:                            "has no port from 1 to 65535",
		`network = ["a.test, b.test"]`:                          "is not a host",
		`network = ["*a.test"]`:                                 "*.example.com",
		`network = ["a.*.test"]`:                                "*.example.com",
		`network = [".a.test"]`:                                 "*.example.com",
		`network = ["*."]`:                                      "*.example.com",
		`network = ["2001:db8::1"]`:                             "[ ] around IPv6",
		`network = ["127.1"]`:                                   "is not a host",
		`network = ["bücher.test"]`:                             "xn--",
		`network = ["0.0.0.0:80"]`:                              "write localhost:PORT",
		`network = ["*.localhost"]`:                             "write localhost:PORT",
		`network = ["224.0.0.1:5353"]`:                          "only TCP",
		`network = ["198.18.0.9"]`:                              "by its name",
		`publish = 3000`:                                        "write publish = [3000]",
		`network = ["off"]`:                                     "would be taken for",
		`publish = [0]`:                                         "is not a port",
		`publish = ["8080:3000"]`:                               "the same number on both sides",
		"network = [" + strings.Repeat(`"a.test",`, 1001) + "]": "more than 1000",
	} {
		if _, err := Parse("m", []byte("[profiles.a]\n"+line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50s: got %v, want %q", line, err, want)
		}
	}
}

func TestNetworksAddUpUntilAnEmptyOne(t *testing.T) {
	m, err := Parse("m", []byte(`[profiles]
a.network = ["A.test", "*.org", "*:22"]
b.network = ["b.test:1", "a.test"]
off.network = []
key.secrets.T = { env = "T", hosts = ["api.test", "[::1]", "c.test:8"] }`))
	if err != nil {
		t.Fatal(err)
	}
	for names, want := range map[string][]string{
		"key": nil, "off": {}, "a off": {}, "a b": {"a.test", "*.org", "*:22", "b.test:1"}, "a off b": {"b.test:1", "a.test"}, "key off": {"api.test:443", "[::1]:443", "c.test:8"},
	} {
		p, _ := m.Resolve(strings.Fields(names), nil)
		text, _ := p.Encode(nil)
		stored, err := Parse("stored", text)
		if err != nil {
			t.Fatal(err)
		}
		again, _ := stored.Resolve(nil, nil)
		for _, got := range [][]string{Network(p), Network(again)} {
			if !slices.Equal(got, want) || (got == nil) != (want == nil) {
				t.Errorf("%s: got %q, want %q", names, got, want)
			}
		}
	}
}
