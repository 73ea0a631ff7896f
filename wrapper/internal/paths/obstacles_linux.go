package paths

import (
	"path"
	"slices"
	"strings"
)

// Mentions reports whether a command line, or a script in it, has one of the words or a path that ends in one.
func Mentions(args []string, words ...string) bool {
	for _, arg := range args {
		for word := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"`", r) }) {
			if slices.Contains(words, path.Base(word)) {
				return true
			}
		}
	}
	return false
}
