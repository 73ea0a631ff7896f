package policy

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// isWordByte holds for what a key, a user's name or a token is made of.
func isWordByte(c byte) bool { return ascii.IsAlphanumeric(c) || c == '_' || c == '-' || c == '.' }

// lastWord returns the run of word bytes that s ends in.
func lastWord(s string) string {
	start := len(s)
	for start > 0 && isWordByte(s[start-1]) {
		start--
	}
	return s[start:]
}

// firstWord returns the run of word bytes that s starts with.
func firstWord(s string) string {
	end := 0
	for end < len(s) && isWordByte(s[end]) {
		end++
	}
	return s[:end]
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}
