package source

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/redact"
)

// ordinaryText returns a test for what a child prints anyway: a word, or the name of a user, of a
// database or of a folder on the way to dir.
func ordinaryText(variables iter.Seq2[string, string], dir string) func(text string) bool {
	dir, _ = filepath.Abs(dir) // without it, fewer names are known
	names := map[string]bool{}
	for folder := range strings.SplitSeq(dir, string(filepath.Separator)) {
		names[folder] = true
	}
	for name, value := range variables {
		if slices.ContainsFunc([]string{"USER", "USERNAME", "LOGNAME", "_DB", "DATABASE", "_NAME"}, func(end string) bool { return strings.HasSuffix(name, end) }) {
			names[value] = true
		} else if _, rest, isURL := strings.Cut(value, "://"); isURL && strings.Contains(rest, "@") {
			user, _, hasPassword := strings.Cut(rest[:strings.IndexByte(rest, '@')], ":")
			names[user] = names[user] || hasPassword
		}
	}
	return func(text string) bool {
		text = strings.TrimSpace(text)
		return redact.IsWord(text) || names[text] && couldBeName(text)
	}
}

// couldBeName keeps out a token that a service takes as both user name and password.
func couldBeName(text string) bool {
	const longest = 19
	stem := strings.TrimRight(text, digits)
	return len(text) <= longest && stem != "" && !strings.ContainsAny(stem, digits)
}
