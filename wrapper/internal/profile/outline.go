package profile

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Outlines yields each of the manifest's profiles for checking. An outline has the profile's own
// rules for variables, and not those of the profiles that it uses, which are checked where they
// were written. So a long chain of profiles takes linear time, where resolving each would not.
func Outlines(m *Manifest) iter.Seq[*Profile] {
	heritage := map[*layer]*layer{} // what a profile hands down
	secret := map[string]bool{}     // names that some profile has as a secret, and so no other may hand it in set
	for _, l := range m.profiles {
		secrets, _ := l.values["secrets"].(sources)
		for name := range secrets {
			secret[name] = true
		}
	}
	var outline func(l *layer) *layer
	outline = func(l *layer) *layer {
		var layers []*layer
		for _, name := range l.use {
			used := m.used(l, name, builtin)
			if heritage[used] == nil {
				heritage[used] = outline(used).withoutVariables(secret)
			}
			layers = append(layers, heritage[used])
		}
		return merge(append(layers, l)...)
	}
	return func(yield func(*Profile) bool) {
		for _, name := range m.Names() {
			l := m.profiles[name]
			if !yield(merge(slices.Concat([]*layer{&m.top}, topsOf([]*layer{l}), []*layer{outline(l)})...).profile(name)) {
				return
			}
		}
	}
}

// withoutVariables keeps only the rules for PATH, the locale and secrets, whose meaning depends on other keys.
func (l *layer) withoutVariables(secret map[string]bool) *layer {
	ordinary := func(name string) bool { return name != "PATH" && name != "LANG" && !strings.HasPrefix(name, "LC_") }
	for key, value := range l.values {
		switch v := value.(type) {
		case []policy.Rule:
			if key == "network" { // that there is one is all that other keys depend on
				l.values[key] = v[:1]
				continue
			}
			seen := map[policy.Rule]bool{}
			l.values[key] = slices.DeleteFunc(v, func(rule policy.Rule) bool {
				rule.Source = ""
				again := seen[rule]
				seen[rule] = true
				return again || ordinary(rule.Pattern)
			})
		case []paths.Rule:
			l.values[key] = v[:1] // that there are some is all that other keys depend on
		case values:
			maps.DeleteFunc(v, func(name string, _ policy.Value) bool { return ordinary(name) && !secret[name] })
		}
	}
	return l
}
