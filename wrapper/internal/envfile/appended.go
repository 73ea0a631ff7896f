package envfile

import (
	"bytes"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/text"
)

// checkAppended finds a line that a shell has added to a file in UTF-16. Each two of its bytes would
// pass for one character of the line above.
func checkAppended(data []byte) error {
	if !bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil
	}
	start := 0 // of the bytes since the last NUL or LF; in UTF-16 every ASCII character has a NUL
	for i, c := range data {
		last := i == len(data)-1
		if c != 0 && c != '\n' && !last {
			continue
		}
		unit := min(start+start%2, i) // the first that can be the shell's
		if c == '\n' && (i%2 == 1 || last) && holdsStatement(string(data[start:i])) || last && isPlainDefinition(string(data[unit:])) {
			before, _ := text.Decode(data[:unit]) // damage in it only makes the line's number too low
			return refuse(1+strings.Count(before, "\n"), "text in UTF-8 has been added to a file in UTF-16", "take that text out, save the file as UTF-8, and add it again")
		}
		start = i + 1
	}
	return nil
}

func holdsStatement(run string) bool {
	for i := 1; i < len(run); i++ {
		if run[i] == '=' && ascii.IsWord(run[i-1]) || run[i-1:i+1] == "# " {
			return true
		}
	}
	return false
}

func isPlainDefinition(run string) bool {
	left, _, found := strings.Cut(run, "=")
	name, _ := withoutExport(left)
	return found && isName(name) && !strings.ContainsFunc(run, func(r rune) bool { return r < ' ' || r > '~' })
}
