package adopt

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// assignment matches "NAME": "VALUE", "--flag", "VALUE" and NAME=VALUE. Without quotes, only a long word after a colon is more than prose.
var assignment = regexp.MustCompile(`([A-Za-z_][\w-]*)(?:["']?\s*[:=,]\s*["']([^"']+)|=(\S+)|:\s*(\S{12,}))`)

// noteKeysInComments only warns, since a comment is its user's own text.
func noteKeysInComments(d *document, whole *summary) {
	var lines []string
	blanked, number := d.plain, 0
	for line := range bytes.Lines(d.text) {
		plain := blanked[:len(line)]
		if blanked, number = blanked[len(line):], number+1; bytes.Equal(line, plain) {
			continue
		}
		comment := bytes.Repeat([]byte(" "), len(line))
		for i := range line {
			if line[i] != plain[i] {
				comment[i] = line[i]
			}
		}
		if showsKey(string(comment)) {
			lines = append(lines, fmt.Sprint(number))
		}
	}
	if len(lines) > 0 {
		whole.note("a comment seems to hold a key, at line %s of the file as it was read; it stays there, so take it out", strings.Join(lines, " and "))
	}
}

func showsKey(comment string) bool {
	for _, m := range assignment.FindAllStringSubmatch(comment, -1) {
		if holdsKey(strings.ToUpper(strings.ReplaceAll(m[1], "-", "_")), m[2]+m[3]+m[4]) {
			return true
		}
	}
	words := strings.FieldsFunc(comment, func(r rune) bool { return strings.ContainsRune(" \t\"',", r) })
	return slices.ContainsFunc(words, func(word string) bool { return holdsKey("PART", strings.Trim(word, "/*")) })
}
