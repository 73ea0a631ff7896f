package wildcard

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
	if Match(pattern, name) != want || Match(pattern, []byte(name)) != want {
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

func TestBytesAreMatchedWithoutACopy(t *testing.T) {
	name := []byte(strings.Repeat("long", 60) + ".pem")
	if n := testing.AllocsPerRun(10, func() { Match("*.pem", name) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(".env*example*", ".env.local.example")
	f.Add("*a*a*a*b", "aaaaaaaa*\n")
	f.Add(`\*`, `\x`)
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if len(pattern) < 200 && utf8.ValidString(pattern) && utf8.ValidString(name) {
			matchesAsRegexp(t, pattern, name)
		}
	})
}
