package policy

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

func init() { // defaults; the command line overrides them
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
}

// slowMatch is the matcher's specification.
func slowMatch(pattern, name string) bool {
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `$`).MatchString(name)
}

func FuzzMatch(f *testing.F) {
	for _, seed := range [][2]string{{"A*B*B", "ABB"}, {"*", ""}, {"AB*BA", "ABA"}, {"**A", "A"}, {"", "A"}} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		set := newRuleSet(rules(pattern), false)
		rule, _ := set.find(name)
		if (rule != nil) != wildcard.Match(pattern, name) {
			t.Errorf("the index and the matcher disagree on %q and %q", pattern, name)
		}
		if utf8.ValidString(pattern) && utf8.ValidString(name) && len(pattern) < 500 && wildcard.Match(pattern, name) != slowMatch(pattern, name) {
			t.Errorf("match(%q, %q) is wrong", pattern, name)
		}
	})
}

func FuzzValue(f *testing.F) {
	f.Add("see https://[::1]:1/@x?a=b;c", "u", "p")
	f.Fuzz(func(t *testing.T, before, user, password string) {
		if strings.Trim(user+password, "abcdefghijklmnopqrstuvwxyz0123456789%") != "" {
			user, password = "u", "p"
		}
		if value := before + "https://" + user + ":" + password + "@example.org"; !holdsSecret("X", value) {
			t.Errorf("%q passes", value)
		}
	})
}

func TestIndexFindsWhatAScanWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOf(rapid.StringMatching(`[AB*]{0,5}`)).Draw(t, "patterns")
		name := rapid.StringMatching(`[AB]{0,6}`).Draw(t, "name")
		set := newRuleSet(rules(patterns...), false)
		rule, exact := set.find(name)
		want := slices.ContainsFunc(patterns, func(p string) bool { return slowMatch(p, name) })
		if (rule != nil) != want || exact != slices.Contains(patterns, name) {
			t.Fatalf("found %v, exact %v", rule, exact)
		}
	})
}

var (
	someName    = rapid.SampledFrom(strings.Fields("A a AB B PATH Path LC_ALL HOME A_TOKEN LD_PRELOAD HERMEX_X SystemRoot TZ"))
	somePattern = rapid.OneOf(someName, rapid.SampledFrom(strings.Fields("* A* *B L* *_*")))
)

func drawLaunch(t *rapid.T) (*Profile, Input) {
	patterns := func(label string) []Rule { return rules(rapid.SliceOfN(somePattern, 0, 4).Draw(t, label)...) }
	p := &Profile{
		Allow: patterns("allow"), Deny: patterns("deny"), Settable: patterns("settable"), Set: map[string]Value{},
		IgnoreCase: rapid.Bool().Draw(t, "fold"), Locale: rapid.SampledFrom([]string{"", Inherit}).Draw(t, "locale"),
		Path:    rapid.SampledFrom([][]string{nil, {"/pinned"}}).Draw(t, "path"),
		Context: rapid.SampledFrom([]*Context{nil, {}}).Draw(t, "context"),
	}
	in := Input{OS: rapid.SampledFrom([]string{"linux", "windows"}).Draw(t, "os"), Untrusted: map[string]string{}, Exe: "/exe"}
	for i, name := range rapid.SliceOf(someName).Draw(t, "environ") {
		in.Environ = append(in.Environ, fmt.Sprintf("%s=canary-inherited-%d", name, i))
	}
	for _, name := range rapid.SliceOfN(someName, 0, 2).Draw(t, "set") {
		p.Set[name] = Value{Text: "canary-operator"}
	}
	for _, name := range rapid.SliceOfN(someName, 0, 2).Draw(t, "untrusted") {
		in.Untrusted[name] = "canary-untrusted"
	}
	return p, in
}

func TestNoNamePassesWithoutARule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, in := drawLaunch(t)
		windows := in.OS == "windows"
		named := func(list []Rule, name string, exactly bool) bool {
			return slices.ContainsFunc(list, func(r Rule) bool {
				if windows || p.IgnoreCase {
					r.Pattern, name = strings.ToUpper(r.Pattern), strings.ToUpper(name)
				}
				return r.Pattern == name || !exactly && slowMatch(r.Pattern, name)
			})
		}
		for _, entry := range Decide(p, in).Env {
			name, value, _ := strings.Cut(entry, "=")
			isPath := name == "PATH" || windows && name == "Path"
			underPrefix := p.Context != nil && name == "HERMEX_X"
			var ok bool
			switch {
			case strings.HasPrefix(value, "canary-inherited"):
				ok = isPath && p.Path == nil || windows && name == "SystemRoot" ||
					!isPath && !underPrefix && !named(p.Deny, name, false) && named(p.Allow, name, name == "A_TOKEN" || name == "LD_PRELOAD")
			case value == "canary-untrusted":
				_, operators := p.Set[name]
				ok = !isPath && !underPrefix && !operators && (name != "LC_ALL" || p.Locale == Inherit) &&
					named(p.Settable, name, name == "HOME" || name == "LD_PRELOAD")
			case value == "canary-operator":
				_, ok = p.Set[name]
			default:
				ok = entry == "PATH=/pinned" || entry == "LC_ALL=C" || entry == "HERMEX_EXE=/exe"
			}
			if !ok {
				t.Fatalf("%s passed", entry)
			}
		}
	})
}

func TestDecisionsMatchTheEnvironmentAndHoldNoValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, in := drawLaunch(t)
		environ, untrusted, before := slices.Clone(in.Environ), maps.Clone(in.Untrusted), fmt.Sprint(*p)
		outcome := Decide(p, in)
		var decided, got []string
		for _, d := range outcome.Decisions {
			if d.Action == Kept || d.Action == Set {
				decided = append(decided, d.Name)
			}
		}
		for _, entry := range outcome.Env {
			got = append(got, entry[:strings.IndexByte(entry, '=')])
		}
		if slices.Sort(decided); !slices.Equal(decided, got) {
			t.Fatalf("decided %q, environment %q", decided, got)
		}
		in.Brief = true
		if brief := Decide(p, in); !slices.Equal(brief.Env, outcome.Env) || (brief.Err() == nil) != (outcome.Err() == nil) {
			t.Fatalf("brief: %q, in full: %q", brief.Env, outcome.Env)
		}
		if text := fmt.Sprint(outcome.Decisions, outcome.Err()); strings.Contains(text, "canary") {
			t.Fatalf("a value shows in %s", text)
		}
		if !slices.Equal(environ, in.Environ) || !maps.Equal(untrusted, in.Untrusted) || before != fmt.Sprint(*p) {
			t.Fatal("an argument was changed")
		}
	})
}
