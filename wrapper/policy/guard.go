package policy

import (
	_ "embed" // the guard lists
	"iter"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/issuers"
)

var (
	//go:embed guards/secret.txt
	secretList string
	//go:embed guards/code.txt
	codeList string
	//go:embed guards/session.txt
	sessionList string
	//go:embed guards/steering.txt
	steeringList string
	//go:embed guards/fields.txt
	fieldList string
	//go:embed guards/parameters.txt
	parameterList string
	//go:embed guards/lookalikes.txt
	lookalikeList string
	//go:embed guards/addresses.txt
	addressList string
	//go:embed guards/prefixes.txt
	prefixList string
	//go:embed guards/not-secret.txt
	notSecretList string
	//go:embed guards/harmless.txt
	harmlessList string
)

// A lazy is a list that is read on first use, since most launches never need it. Unlike
// sync.OnceValue, it costs nothing when the program starts.
type lazy[T any] struct {
	text  *string
	read  func(text string) T
	once  sync.Once
	value T
}

func (l *lazy[T]) get() *T {
	l.once.Do(func() { l.value = l.read(*l.text) })
	return &l.value
}

var (
	secretNames      = &lazy[ruleSet]{text: &secretList, read: readGuard}
	codeNames        = &lazy[ruleSet]{text: &codeList, read: readGuard}
	sessionNames     = &lazy[ruleSet]{text: &sessionList, read: readGuard}
	steeringNames    = &lazy[ruleSet]{text: &steeringList, read: readGuard}
	secretFields     = &lazy[ruleSet]{text: &fieldList, read: readGuard}
	secretParameters = &lazy[ruleSet]{text: &parameterList, read: readGuard}
	addressPrefixes  = &lazy[ruleSet]{text: &prefixList, read: readGuard}
	lookalikes       = &lazy[[]string]{text: &lookalikeList, read: readWords}
	secretAddresses  = &lazy[[]string]{text: &addressList, read: readWords}
	tokenFormats     = &lazy[[]issuers.Format]{text: &issuers.List, read: issuers.Parse}
	notSecret        = &lazy[exceptions]{text: &notSecretList, read: readExceptions}
	harmless         = &lazy[exceptions]{text: &harmlessList, read: readExceptions}
)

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
func readGuard(list string) ruleSet {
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
func guarded(name string, lists ...*lazy[ruleSet]) string {
	for _, list := range lists {
		if rule, _ := list.get().find(name); rule != nil {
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
		if why := guarded(name, codeNames, sessionNames, steeringNames); why != "" && !harmless.get().cover(name, value) {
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
