package envfile

import (
	"strings"
	"unicode"
)

const invisibleCause = "a non-breaking space or an invisible character"

// diagnose says why a line is not a definition.
func diagnose(line string) (cause, hint string) {
	const form = "write NAME=value, and put a value of several lines in quotes"
	left, _, found := strings.Cut(line, "=")
	name, _ := withoutExport(strings.TrimRight(left, blanks))
	key, _, colon := strings.Cut(left, ": ")
	switch {
	case strings.HasPrefix(line, "```"):
		return "a Markdown code fence", "take out the ``` lines"
	case strings.ContainsFunc(left, isInvisible):
		return invisibleCause, "retype the line with plain spaces"
	case line[0] == '[' || line[0] == '{':
		return "a section heading or JSON, which an env file cannot hold", form
	case colon && isName(key):
		return "a colon in place of =", form
	case !found:
		return "there is no = on this line", form + "; to pass on a variable of the caller, use allow"
	case isBase64(line):
		return "this looks like the end of a base64 value, not a definition",
			`put a value of several lines in quotes; for an empty value, write NAME=""`
	case name == "":
		return "there is no name before the =", form
	case strings.ContainsAny(name, blanks):
		return "there is more than one word before the =", "only export may stand before the name; start a comment with #"
	}
	return "what stands before the = is not a name",
		"start a name with a letter or _, and go on with letters, digits, _, . or -; put a value of several lines in quotes"
}

func isInvisible(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }
