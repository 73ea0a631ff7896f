package profile

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/BurntSushi/toml"
	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func init() { // defaults; the command line overrides them
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
}

func depthOf(value any) (depth int) {
	var below []any
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			below = append(below, item)
		}
	case []any:
		below = v
	case []map[string]any: // [[a]] adds one level, not two
		for _, table := range v {
			depth = max(depth, depthOf(table))
		}
		return depth
	default:
		return 0
	}
	for _, item := range below {
		depth = max(depth, depthOf(item))
	}
	return depth + 1
}

// checkAnyInput holds for all bytes: a clear error or a manifest whose profiles all resolve, and the depth limit.
func checkAnyInput(t interface{ Fatalf(string, ...any) }, data []byte) {
	if doc, err := parseTOML(data); err == nil && depthOf(doc) > maxNesting+1 {
		t.Fatalf("depth %d got past the limit", depthOf(doc))
	}
	m, err := Parse("m.toml", data)
	if err != nil {
		if e := fault.From(err); e.Hint == "" || !strings.HasPrefix(e.Message, "m.toml: ") || strings.Contains(e.Error(), "\n") {
			t.Fatalf("unclear error: %q", err)
		}
		return
	}
	for _, name := range m.Names() {
		if _, err := m.Resolve([]string{name}, nil); err != nil {
			t.Fatalf("%s loaded but does not resolve: %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(version1(f)))
	f.Add([]byte("a = [[{b.c = '''x'''', d = [\"\\\"\"]}]]\n[[e.f]]"))
	f.Add([]byte("\xff\xfea\x00=\x001\x00"))
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyInput(t, data) })
}

func TestDamagedManifestsFailClearlyAndShowNoValue(t *testing.T) {
	whole := strings.NewReplacer("UTC", "canary", "CET", "canary").Replace(version1(t))
	rapid.Check(t, func(t *rapid.T) {
		at := rapid.IntRange(0, len(whole)-1).Draw(t, "at")
		text := whole[:at] + rapid.StringMatching(`[\[\]{}"'=.,#\\\n a]?`).Draw(t, "insert") + whole[at+1:]
		checkAnyInput(t, []byte(text))
		if _, err := Parse("m.toml", []byte(text)); err != nil && strings.Contains(err.Error(), "canary") {
			t.Fatalf("%v", err)
		}
	})
}

func drawProfiles(t *rapid.T) map[string]map[string]any {
	profiles := map[string]map[string]any{}
	usable := []string{"agent", "code", "utf8", "proxy", "strict"}
	for i := range rapid.IntRange(1, 4).Draw(t, "profiles") {
		keys := map[string]any{
			"use":           rapid.SliceOfN(rapid.SampledFrom(slices.Clone(usable)), 0, 3).Draw(t, "use"),
			"path":          rapid.SliceOfN(rapid.SampledFrom([]string{"/a", "/b", `/"c\`}), 1, 2).Draw(t, "path"),
			"allow":         rapid.SliceOfN(rapid.SampledFrom([]string{"A", "A*", "HTTPS_PROXY"}), 0, 2).Draw(t, "allow"),
			"deny":          []string{"AB"},
			"set":           map[string]string{rapid.SampledFrom([]string{"S", "é.\""}).Draw(t, "name"): rapid.StringMatching(`[^\x00]*`).Draw(t, "value")},
			"locale":        rapid.SampledFrom([]string{"C", "inherit"}).Draw(t, "locale"),
			"ignore_case":   rapid.Bool().Draw(t, "fold"),
			"shield":        rapid.SampledFrom([]string{"off", "required"}).Draw(t, "shield"),
			"timeout":       rapid.SampledFrom([]string{"", "90s"}).Draw(t, "timeout"),
			"limit":         map[string]string{"cpu": "5%", "memory": "2K"},
			"keep_fd":       rapid.SampledFrom([]any{[]string{"7"}, "all"}).Draw(t, "keep_fd"),
			"need":          []string{"HOME"},
			"leftovers":     rapid.SampledFrom([]string{"", "wait"}).Draw(t, "leftovers"),
			"ignore_signal": []string{"PIPE"},
		}
		for _, key := range sortedKeys(keys) {
			if rapid.Bool().Draw(t, "without "+key) {
				delete(keys, key)
			}
		}
		name := fmt.Sprint("p", i)
		profiles[name], usable = keys, append(usable, name)
	}
	return profiles
}

func mustResolve(t *rapid.T, text []byte, err error, names ...string) *Profile {
	var m *Manifest
	var p *Profile
	if err == nil {
		m, err = Parse("m.toml", text)
	}
	if err == nil {
		p, err = m.Resolve(names, nil)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p
}

func TestAWrapperBehavesAsItsProfile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profiles := drawProfiles(t)
		text, err := toml.Marshal(map[string]any{"profiles": profiles})
		original := mustResolve(t, text, err, fmt.Sprint("p", len(profiles)-1))
		text, err = original.Encode([]string{"true"})
		wrapped := mustResolve(t, text, err)

		env := func(p *Profile) []string {
			return policy.Decide(&p.Profile, policy.Input{
				Environ: strings.Fields("A=1 a=2 AB=3 AC=4 HOME=/h LC_ALL=x PATH=/p HTTPS_PROXY=http://u:p@h"),
				Context: policy.Context{ServiceName: p.Name},
			}).Env
		}
		original.Shield, wrapped.Shield = cmp.Or(original.Shield, "off"), cmp.Or(wrapped.Shield, "off")
		if !slices.Equal(env(original), env(wrapped)) || !reflect.DeepEqual(original.Process, wrapped.Process) {
			t.Fatalf("%q %+v\n%q %+v", env(original), original.Process, env(wrapped), wrapped.Process)
		}
	})
}

// An outline is merged step by step, where Resolve merges all layers at once.
func TestAnOutlineIsItsProfileWithoutInheritedVariables(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, _ := toml.Marshal(map[string]any{"path": []string{"/top"}, "profiles": drawProfiles(t)})
		m, err := Parse("m.toml", text)
		if err != nil {
			t.Fatal(err)
		}
		for outline := range Outlines(m) {
			got, want := outline.keys(), mustResolve(t, text, nil, outline.Name).keys()
			for _, key := range []string{"allow", "need", "deny", "settable", "set"} {
				delete(got, key)
				delete(want, key)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("got  %v\nwant %v", got, want)
			}
		}
	})
}
