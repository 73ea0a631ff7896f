package profile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Keys returns the profile as manifest keys, with the built-in profiles spelled out and the
// values of set hidden. It is for people to read.
func (p *Profile) Keys() map[string]any {
	keys := p.keys()
	if set, ok := keys["set"].(map[string]string); ok {
		for name := range set {
			set[name] = "(hidden)"
		}
	}
	if delete(keys, "use"); p.Everything {
		keys["use"] = []string{"inherit"}
	}
	return keys
}

// Encode returns a manifest that stands alone: it runs command, and its default profile is p.
//
// Deprecated: It is the inside of a wrapper. Write one with Wrapper.Wrap.
func (p *Profile) Encode(command []string) ([]byte, error) {
	profiles, err := p.standAlone()
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	err = encoder.Encode(struct {
		Version  int            `toml:"version"`
		Command  []string       `toml:"command"`
		Profiles map[string]any `toml:"profiles"`
	}{formatVersion, command, profiles})
	if err != nil || !utf8.ValidString(text.String()) {
		return nil, fault.Public(fault.New("pass such bytes when you call the wrapper", "a manifest cannot hold an argument or value that is not UTF-8"))
	}
	if _, err := Parse("the new manifest", []byte(text.String())); err != nil {
		return nil, err
	}
	return []byte(text.String()), nil
}

// standAlone returns p as the default profile, and beside it the profiles of its secrets' commands.
func (p *Profile) standAlone() (map[string]any, error) {
	own, profiles := *p, map[string]any{}
	own.Secrets = maps.Clone(p.Secrets)
	for name, s := range own.Secrets {
		if s.Command == nil {
			continue
		}
		helper, err := cmp.Or(p.manifest, new(Manifest)).Resolve([]string{cmp.Or(s.Profile, Keyring)}, nil)
		if err != nil {
			return nil, err
		}
		s.Profile = "secrets-" + helper.Name // neither a built-in profile's name nor default
		own.Secrets[name], profiles[s.Profile] = s, helper.storedKeys(s.Profile, profiles)
	}
	own.paths = p.withOthersSecrets()
	profiles["default"] = own.storedKeys("default", profiles)
	return profiles, nil
}

// storedKeys returns the keys of the profile of that name, and adds those that it uses to profiles.
func (p *Profile) storedKeys(name string, profiles map[string]any) map[string]any {
	// Built-in rules stay behind use. Copied out they would count as the operator's own, unchecked.
	own := *p
	for _, list := range []*[]policy.Rule{&own.Allow, &own.Deny, &own.Settable, &own.watch} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(rule policy.Rule) bool { return rule.BuiltIn })
	}
	storePaths(&own, name, profiles)
	keys := own.keys()
	// What a built-in profile switches on and this profile switches off again has to be said.
	for _, name := range p.builtIns {
		for key, value := range builtin(name).values {
			if off, scalar := switchedOff(value); scalar && keys[key] == nil {
				keys[key] = off
			}
		}
	}
	if context, ok := keys["context"].(map[string]string); ok {
		context["service_name"] = cmp.Or(p.Context.ServiceName, p.Name)
	}
	return keys
}

func switchedOff(value any) (off any, scalar bool) {
	switch value.(type) {
	case bool:
		return false, true
	case string, time.Duration:
		return "", true
	}
	return nil, false
}

func (p *Profile) keys() map[string]any {
	own := *p
	own.Allow = slices.DeleteFunc(slices.Clone(p.Allow), func(rule policy.Rule) bool { return slices.Contains(p.Need, rule) })
	keys := map[string]any{"locale": "C"}
	for i := range table {
		if value := table[i].field.encode(&own); value != nil {
			keys[table[i].name] = value
		}
	}
	return keys
}

// The ways to write a value back. Each returns nil for one that asks for nothing.

func writeScalar[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

func writeList[T any](list []T) any {
	if len(list) == 0 {
		return nil
	}
	return slices.Clone(list)
}

func writeDuration(d time.Duration) any {
	if d == 0 {
		return nil
	}
	return d.String()
}

func writeRules(list []policy.Rule) any {
	var patterns []string
	for _, rule := range list {
		patterns = append(patterns, rule.Pattern)
	}
	return writeList(unique(patterns))
}

func writeSet(set values) any {
	if len(set) == 0 {
		return nil
	}
	texts := make(map[string]string, len(set))
	for name, value := range set {
		texts[name] = value.Text
	}
	return texts
}

func writeContext(c *policy.Context) any {
	if c == nil {
		return nil
	}
	texts := map[string]string{}
	for key, field := range contextFields(c) {
		if *field != "" {
			texts[key] = *field
		}
	}
	return texts
}

func writeLimit(l Limit) any {
	if l == (Limit{}) {
		return nil
	}
	amounts := map[string]any{"memory": l.Memory, "tasks": l.Tasks, "cpu": strconv.FormatUint(l.CPU, 10) + "%"}
	maps.DeleteFunc(amounts, func(_ string, amount any) bool { return amount == uint64(0) || amount == "0%" })
	return amounts
}
