package advice

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func warnOfRules(p *profile.Profile, warnings *fault.Warnings) {
	if p.Everything {
		warnings.Add("list what is needed in allow; `hermex learn` finds it", "use: profile inherit passes everything, secrets too")
	}
	for _, rule := range p.Allow {
		name := rule.Pattern
		switch {
		case rule.BuiltIn:
		case strings.Trim(name, "*") == "":
			warnings.Add("list names, or patterns with a prefix", "allow: %q passes every variable whose name gives no secret away", name)
		case strings.Contains(name, "*"):
			if policy.LooksSecret(strings.ReplaceAll(name, "*", "X"), "") || policy.LoadsCode(strings.ReplaceAll(name, "*", "X")) {
				warnings.Add("list the exact names", "allow: %q passes nothing: a pattern skips secrets and names that load code", name)
			}
		case isKeyAgent(name):
			warnings.Add("keep it if the program has to log in, and give it an agent that holds only its own key", "allow: %s lets the child use the caller's keys or session", name)
		case policy.LooksSecret(name, ""):
			warnings.Add("declare it under secrets, where it can come from a file, a credential or a command", "allow: %s hands a secret to the child", name)
		case policy.LoadsCode(name) && name != "PATH":
			warnings.Add("give it a fixed value in set", "allow: %s lets the caller change what the child loads or trusts", name)
		}
	}
	for _, rule := range p.Settable {
		if !strings.Contains(rule.Pattern, "*") && policy.LoadsCode(rule.Pattern) {
			warnings.Add("give it a fixed value in set", "settable: %s lets an untrusted caller change what the child loads or trusts", rule.Pattern)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Set)) {
		if policy.LooksSecret(name, p.Set[name].Text) {
			warnings.Add("a manifest is usually world-readable; declare it under secrets", "set: %s looks like a secret", fault.Name(name))
		}
	}
}

// WarnOfVoidRules finds the operator's rules for PATH and the locale that can have no effect.
func WarnOfVoidRules(p *profile.Profile, warnings *fault.Warnings) {
	for _, rule := range p.Allow {
		if name := rule.Pattern; !rule.BuiltIn && (name == "PATH" && len(p.Path) > 0 && !p.InheritPath || name == "LC_ALL" && p.Locale != policy.Inherit) {
			warnings.Add(`take it out, or unpin it: write inherit_path = true, or locale = "inherit"`, "allow: %s is pinned, so the caller's never passes", name)
		}
	}
	if len(p.Path) == 0 && slices.ContainsFunc(p.Deny, func(rule policy.Rule) bool { return rule.Pattern == "PATH" }) {
		warnings.Add("give the profile a path", "deny: PATH has no effect, since the caller's is forwarded where no path applies")
	}
	warnOfLocale(p, warnings)
}

// isKeyAgent knows the variables that hold no secret themselves, but lead to something that uses one.
func isKeyAgent(name string) bool {
	return strings.HasSuffix(name, "_SOCK") && policy.LooksSecret(name, "") ||
		slices.Contains([]string{"GPG_AGENT_INFO", "KRB5CCNAME", "XAUTHORITY"}, name)
}

func yieldsToLCAll(name string) bool {
	category, ok := strings.CutPrefix(name, "LC_")
	return name == "LANG" || ok && slices.Contains(strings.Fields(localeCategories), category)
}

const localeCategories = "ADDRESS COLLATE CTYPE IDENTIFICATION MEASUREMENT MESSAGES MONETARY NAME NUMERIC PAPER TELEPHONE TIME"

// warnOfLocale finds the locale variables that the operator asked for, and that the pinned LC_ALL makes void.
func warnOfLocale(p *profile.Profile, warnings *fault.Warnings) {
	if _, set := p.Set["LC_ALL"]; set || p.Locale == policy.Inherit {
		return
	}
	pinned := cmp.Or(p.Locale, "C")
	void := func(key, name string) {
		warnings.Add(`choose the locale with locale = "C.UTF-8" or --locale; "inherit" pins none`, "%s: %s has no effect, since LC_ALL=%s overrides it", key, name, pinned)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Set)) {
		if yieldsToLCAll(name) && p.Set[name].Text != pinned {
			void("set", name)
		}
	}
	for _, rule := range p.Allow {
		if !rule.BuiltIn && (yieldsToLCAll(rule.Pattern) || rule.Pattern == "LC_*") {
			void("allow", rule.Pattern)
		}
	}
}

// Absent lists the operator's rules that nothing answers to, which is how a misspelt name shows.
func Absent(set source.Set, decisions []policy.Decision) []string {
	list := []string{}
	for _, rule := range set.Profile.Allow {
		if rule.BuiltIn || slices.Contains(list, rule.Pattern) {
			continue
		}
		if !strings.Contains(rule.Pattern, "*") {
			if plan.Decision(set.Profile, decisions, rule.Pattern) == nil {
				list = append(list, rule.Pattern)
			}
		} else if !matchesAny(set, rule) {
			list = append(list, rule.Pattern)
		}
	}
	slices.Sort(list)
	return list
}

func matchesAny(set source.Set, rule policy.Rule) bool {
	trial := policy.Profile{Deny: []policy.Rule{rule}, Everything: true, Locale: policy.Inherit, IgnoreCase: set.Profile.IgnoreCase}
	return slices.ContainsFunc(policy.Decide(&trial, policy.Input{Environ: set.Environ}).Decisions, func(d policy.Decision) bool { return d.Action == policy.Dropped })
}

// Variables sorts decisions by name, and gives a hint to each that no rule names.
func Variables(set source.Set, decisions []policy.Decision) []policy.Decision {
	values := map[string]string{}
	for _, entry := range slices.Backward(set.Environ) {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	list := []policy.Decision{}
	for _, d := range decisions {
		if d.Rule == policy.NoRule {
			d.Hint = wayIn(set, d.Name, values[d.Name])
		}
		list = append(list, d)
	}
	for name, s := range profile.Declared(set.Profile).Secrets {
		if _, present := set.Profile.Secrets[name]; !present && !slices.ContainsFunc(list, func(d policy.Decision) bool { return d.Name == name }) {
			list = append(list, policy.Decision{Name: name, Action: policy.Dropped, Rule: "an optional secret, whose " + set.Describe(s) + " is absent"})
		}
	}
	slices.SortFunc(list, func(a, b policy.Decision) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// wayIn names the flag that would let a dropped variable pass.
func wayIn(set source.Set, name, value string) string {
	if addOn := profile.AddOn(name); addOn != "" && !slices.Contains(set.Manifest.Names(), addOn) {
		// A built-in profile checks the value, so ask the policy whether it would really pass.
		trial := policy.Profile{Allow: []policy.Rule{{Pattern: name, BuiltIn: true}}, Locale: policy.Inherit}
		if len(policy.Decide(&trial, policy.Input{Environ: []string{name + "=" + value}}).Env) > 0 {
			return "-p " + addOn
		}
	}
	if set.Profile.Locale != policy.Inherit && yieldsToLCAll(name) {
		return "--allow " + name + ", though the pinned LC_ALL overrides it"
	}
	return "--allow " + name
}
