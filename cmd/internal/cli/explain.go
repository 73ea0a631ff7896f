package cli

import (
	"slices"

	"github.com/hermex-dev/hermex/wrapper"
)

// Explain is a dry run of a command, or of none, under options. The Explanation is there even with an error.
func Explain(options wrapper.Options, command ...string) (*wrapper.Explanation, error) {
	w, err := wrapper.Open(options)
	if err != nil {
		return new(wrapper.Explanation), err
	}
	return w.Explain(wrapper.Request{Argv: command})
}

// StateOf returns the state of a path under an Explanation's rules. Without a rule it is writable.
func StateOf(rules []wrapper.PathRule, path string) string {
	for _, rule := range slices.Backward(rules) { // a path sorts after the folders that it is in
		if rule.Exists && Within(rule.Path, path) {
			return rule.State
		}
	}
	return "writable"
}
