package envfile

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

func withoutExport(left string) (name string, exported bool) {
	rest, found := strings.CutPrefix(left, "export")
	if name = strings.TrimLeft(rest, blanks); found && name != rest {
		return name, true
	}
	return left, false
}

// isName also accepts dots and dashes, which Java and Compose users write in names.
func isName(s string) bool {
	return identifier(s) != "" && ascii.MadeOf(s, "_.-")
}

// identifier returns the name that a shell would see at the start of s.
func identifier(s string) string {
	for i, r := range s {
		if !ascii.IsWord(r) || i == 0 && ascii.IsDigit(r) {
			return s[:i]
		}
	}
	return s
}

// isBase64 reports whether a line looks like the padded end of a pasted key. Read as a definition,
// it would cut the value above it short and turn the rest of the secret into a name.
func isBase64(line string) bool {
	line = strings.TrimRight(line, blanks)
	body := strings.TrimRight(line, "=")
	padding := len(line) - len(body)
	if len(line)%4 != 0 || padding == 0 || padding > 2 {
		return false
	}
	lower, upperOrDigit := 0, 0
	for _, r := range body {
		switch {
		case ascii.IsLower(r):
			lower++
		case ascii.IsUpper(r) || ascii.IsDigit(r):
			upperOrDigit++
		case !strings.ContainsRune("+/-_", r):
			return false
		}
	}
	// One = also ends a name with an empty value, but names are in one case or have few capitals.
	return padding == 2 || len(line) >= 12 && lower > 0 && upperOrDigit*4 >= len(body)
}
