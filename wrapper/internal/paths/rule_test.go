package paths

import (
	"flag"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func matchesAsRegexp(t interface{ Fatalf(string, ...any) }, pattern, name string) {
	want := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
	if matchName(pattern, name) != want || matchName(pattern, []byte(name)) != want {
		t.Fatalf("%q against %q: want %v", pattern, name, want)
	}
}

func TestOnlyTheStarIsSpecial(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			matchesAsRegexp(t, rapid.StringMatching(`[*a*.?[]{0,5}`).Draw(t, "pattern"), rapid.StringMatching(`[a.*?[]{0,5}`).Draw(t, "name"))
		}
	})
}

func FuzzMatchName(f *testing.F) {
	f.Add(".env*example*", ".env.local.example")
	f.Add("*a*a*a*b", "aaaaaaaa*\n")
	f.Add(`\*`, `\x`)
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if len(pattern) < 200 && utf8.ValidString(pattern) && utf8.ValidString(name) {
			matchesAsRegexp(t, pattern, name)
		}
	})
}
