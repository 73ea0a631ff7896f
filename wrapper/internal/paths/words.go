package paths

import (
	"path"
	"slices"
	"strings"
)

// Mentions reports whether a command line, or a script in it, has one of the words or a path that ends in one.
func Mentions(args []string, wanted ...string) bool {
	return slices.ContainsFunc(words(args), func(word string) bool { return slices.Contains(wanted, path.Base(word)) })
}

func words(args []string) []string {
	return strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>='\"`", r) })
}
