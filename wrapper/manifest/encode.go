package manifest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Keys returns the profile as manifest keys, with the built-in profiles spelled out and the
// values of set hidden. It is for people to read; [Profile.Encode] is for loading again.
func (p *Profile) Keys() map[string]any {
	keys := p.keys(true)
	if set, ok := keys["set"].(map[string]string); ok {
		for name := range set {
			set[name] = "(hidden)"
		}
	}
	if p.Everything {
		keys["use"] = []string{"inherit"}
	}
	return keys
}

// Encode returns a manifest that stands alone: it runs command, and its default profile is p.
func (p *Profile) Encode(command []string) ([]byte, error) {
	// Built-in rules stay behind use. Copied out they would count as the operator's own, unchecked.
	keys := p.keys(false)
	put(keys, "use", p.builtIns, len(p.builtIns) > 0)
	if len(p.builtIns) > 0 {
		keys["ignore_case"], keys["shield"] = p.IgnoreCase, cmp.Or(p.Shield, "off")
	}
	if context, ok := keys["context"].(map[string]string); ok {
		context["service_name"] = cmp.Or(p.Context.ServiceName, p.Name)
	}
	var text strings.Builder
	encoder := toml.NewEncoder(&text)
	encoder.Indent = ""
	err := encoder.Encode(struct {
		Version  int            `toml:"version"`
		Command  []string       `toml:"command"`
		Profiles map[string]any `toml:"profiles"`
	}{formatVersion, command, map[string]any{"default": keys}})
	if err != nil || !utf8.ValidString(text.String()) {
		return nil, fault.New("pass such bytes when you call the wrapper", "a manifest cannot hold an argument or value that is not UTF-8")
	}
	if _, err := Parse("the new manifest", []byte(text.String())); err != nil {
		return nil, err
	}
	return []byte(text.String()), nil
}

func (p *Profile) keys(builtIn bool) map[string]any {
	keys := map[string]any{"locale": cmp.Or(p.Locale, "C")}
	for key, list := range map[string][]string{
		"path": p.Path, "require": p.Require, "commands": p.Commands, "ignore_signal": p.IgnoreSignal,
		"allow": patterns(p.Allow, builtIn), "deny": patterns(p.Deny, builtIn), "settable": patterns(p.Settable, builtIn),
	} {
		put(keys, key, slices.Clone(list), len(list) > 0)
	}
	for key, text := range filled(map[string]string{
		"dir": p.Dir, "stdin_file": p.StdinFile, "stdin_credential": p.StdinCredential,
		"inhibit": p.Inhibit, "home": p.Home, "shield": p.Shield, "runner": p.Runner,
	}) {
		keys[key] = text
	}
	put(keys, "ignore_case", true, p.IgnoreCase)
	put(keys, "keep_fd", slices.Clone(p.KeepFD), len(p.KeepFD) > 0)
	put(keys, "timeout", p.Timeout.String(), p.Timeout > 0)
	put(keys, "kill_after", p.KillAfter.String(), p.KillAfter > 0)

	set := map[string]string{}
	for name, value := range p.Set {
		set[name] = value.Text
	}
	put(keys, "set", set, len(set) > 0)
	if c := p.Context; c != nil {
		keys["context"] = filled(map[string]string{
			"prefix": c.Prefix, "home": c.Home, "config": c.Config, "workspace": c.Workspace, "service_name": c.ServiceName,
		})
	}
	limit := map[string]any{}
	put(limit, "memory", p.Limit.Memory, p.Limit.Memory > 0)
	put(limit, "tasks", p.Limit.Tasks, p.Limit.Tasks > 0)
	put(limit, "cpu", strconv.FormatUint(p.Limit.CPU, 10)+"%", p.Limit.CPU > 0)
	put(keys, "limit", limit, len(limit) > 0)
	return keys
}

func put(keys map[string]any, key string, value any, wanted bool) {
	if wanted {
		keys[key] = value
	}
}

func filled(table map[string]string) map[string]string {
	for key, text := range table {
		if text == "" {
			delete(table, key)
		}
	}
	return table
}

func patterns(rules []policy.Rule, builtIn bool) []string {
	var list []string
	for _, rule := range rules {
		if builtIn || !rule.BuiltIn {
			list = append(list, rule.Pattern)
		}
	}
	return unique(list)
}
