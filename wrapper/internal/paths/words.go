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

// NamesBelow returns the entries of a folder that a command line, or a script in it, has a path through.
func NamesBelow(args []string, folder string) map[string]bool {
	names := map[string]bool{}
	for _, word := range words(args) {
		if rest, found := strings.CutPrefix(word, folder+"/"); found {
			name, _, _ := strings.Cut(rest, "/")
			names[name] = true
		}
	}
	return names
}

func words(args []string) []string {
	return strings.FieldsFunc(strings.Join(args, " "), func(r rune) bool { return strings.ContainsRune(" \t\n;&|()<>='\"`", r) })
}
