package policy

import (
	"embed"
	"iter"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/issuers"
)

//go:embed guards/*.txt
var guardFiles embed.FS

// Each list is read on first use, since most launches never need it.
var (
	secretNames      = lazy("secret.txt", readGuard)
	codeNames        = lazy("code.txt", readGuard)
	sessionNames     = lazy("session.txt", readGuard)
	steeringNames    = lazy("steering.txt", readGuard)
	secretFields     = lazy("fields.txt", readGuard)
	secretParameters = lazy("parameters.txt", readGuard)
	addressPrefixes  = lazy("prefixes.txt", readGuard)
	lookalikes       = lazy("lookalikes.txt", readWords)
	secretAddresses  = lazy("addresses.txt", readWords)
	notSecret        = lazy("not-secret.txt", readExceptions)
	harmless         = lazy("harmless.txt", readExceptions)
	tokenFormats     = sync.OnceValue(func() []issuers.Format { return issuers.Parse(issuers.List) })
)

func lazy[T any](file string, read func(list string) T) func() T {
	return sync.OnceValue(func() T {
		list, err := guardFiles.ReadFile("guards/" + file)
		if err != nil {
			panic(err) // an empty list would guard nothing
		}
		return read(string(list))
	})
}

// listLines yields each line of a list that is no comment, with the "reason:" that it stands under.
func listLines(list string) iter.Seq2[string, string] {
	return func(yield func(reason, line string) bool) {
		var reason string
		for line := range strings.Lines(list) {
			line = strings.TrimSpace(line)
			if text, ok := strings.CutPrefix(line, "reason: "); ok {
				reason = text
			} else if line != "" && line[0] != '#' && !yield(reason, line) {
				return
			}
		}
	}
}

// readGuard reads a list of names and patterns. The reason becomes the rule's Source.
func readGuard(list string) *ruleSet {
	var rules []Rule
	for reason, line := range listLines(list) {
		for pattern := range strings.FieldsSeq(line) {
			rules = append(rules, Rule{Pattern: pattern, Source: reason})
		}
	}
	return newRuleSet(rules, true)
}

func readWords(list string) []string {
	var words []string
	for _, line := range listLines(list) {
		words = append(words, strings.Fields(line)...)
	}
	return words
}

// guarded returns why one of the lists holds name, or "".
func guarded(name string, lists ...func() *ruleSet) string {
	for _, list := range lists {
		if rule, _ := list().find(name); rule != nil {
			return rule.Source
		}
	}
	return ""
}

// LooksSecret reports whether a variable's name or value suggests that it holds a secret.
// An empty value judges the name alone.
func LooksSecret(name, value string) bool {
	return secretName(name, value) != "" || holdsSecret(name, value)
}

// LoadsCode reports whether the variable makes programs load code or changes what they trust.
func LoadsCode(name string) bool {
	return guarded(name, codeNames) != ""
}

// inheritObjection returns why an allow rule does not let the caller's variable in after all, or "".
func inheritObjection(rule *Rule, exact bool, name, value string) string {
	if exact && !rule.BuiltIn {
		return ""
	}
	if !exact {
		if why := secretName(name, value); why != "" {
			return why
		}
		if why := guarded(name, codeNames); why != "" {
			return why
		}
	}
	if why := checkValue(name, value); why != "" {
		return why
	}
	if holdsSecret(name, value) {
		return holdsCredentials
	}
	return ""
}

// untrustedObjection returns why a settable rule does not let this value be set after all, or "".
// A token or a test password is no objection, since whoever asks for it already knows it.
func untrustedObjection(rule *Rule, exact bool, name, value string) string {
	if exact && !rule.BuiltIn {
		return ""
	}
	if !exact {
		if why := guarded(name, codeNames, sessionNames, steeringNames); why != "" && !harmless().cover(name, value) {
			return why
		}
	}
	if why := checkValue(name, value); why != "" {
		return why
	}
	switch {
	case addressHoldsSecret(name, value):
		return holdsCredentials
	case expands(value):
		return "make or a shell would expand its value"
	}
	return ""
}
