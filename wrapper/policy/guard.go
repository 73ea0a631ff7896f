package policy

import (
	_ "embed" // the guard lists
	"strings"
	"sync"
)

var (
	//go:embed guards/secret.txt
	secretList string
	//go:embed guards/code.txt
	codeList string
	//go:embed guards/session.txt
	sessionList string
)

// The lists are read on first use: a profile without patterns never needs them.
var (
	secretNames  = sync.OnceValue(func() ruleSet { return readGuard(secretList) })
	codeNames    = sync.OnceValue(func() ruleSet { return readGuard(codeList) })
	sessionNames = sync.OnceValue(func() ruleSet { return readGuard(sessionList) })
)

// readGuard reads groups of names, each under a "reason:" line. The reason becomes the rule's Source.
func readGuard(list string) ruleSet {
	var rules []Rule
	var reason string
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(line)
		if text, ok := strings.CutPrefix(line, "reason: "); ok {
			reason = text
		} else if !strings.HasPrefix(line, "#") {
			for pattern := range strings.FieldsSeq(line) {
				rules = append(rules, Rule{Pattern: pattern, Source: reason})
			}
		}
	}
	return newRuleSet(rules, true)
}

// guarded returns why one of the lists holds name, or "".
func guarded(name string, lists ...func() ruleSet) string {
	for _, list := range lists {
		set := list()
		if rule, _ := set.find(name); rule != nil {
			return rule.Source
		}
	}
	return ""
}

// LooksSecret reports whether a variable's name or value suggests that it holds a secret.
func LooksSecret(name, value string) bool {
	return guarded(name, secretNames) != "" || holdsCredentials(upper(name), value)
}

// LoadsCode reports whether the variable makes programs load code or changes what they trust.
func LoadsCode(name string) bool {
	return guarded(name, codeNames) != ""
}
