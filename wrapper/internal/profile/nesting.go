package profile

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// checkNesting refuses deep nesting and long keys before the TOML parser sees them: it has no
// limits, and its cost grows with the square of both. Brackets and the dots in keys each add a level.
func checkNesting(text string) error {
	type level struct {
		depth  int
		inline bool // an inline table, so a key follows each comma
	}
	var (
		open     []level
		section  int // the depth of the last [header]
		depth    int
		keySize  int
		inKey    = true
		inHeader bool
	)
	for i := 0; i < len(text); i++ {
		start := i
		switch c := text[i]; {
		case c == '#':
			for i+1 < len(text) && text[i+1] != '\n' {
				i++
			}
			continue
		case c == '"' || c == '\'':
			i = stringEnd(text, i) - 1
		case c == ' ' || c == '\t':
			continue
		case c == '\n':
			if len(open) == 0 {
				depth, keySize, inKey, inHeader = section, 0, true, false
			}
			continue
		case c == '[' && inKey && len(open) == 0:
			depth, inHeader = 1, true
		case c == ']' && inHeader:
			section = depth
		case c == '[' || c == '{':
			depth++
			open = append(open, level{depth, c == '{'})
			inKey, keySize = c == '{', 0
		case (c == ']' || c == '}') && len(open) > 0:
			depth, inKey = open[len(open)-1].depth-1, false
			open = open[:len(open)-1]
		case c == ',' && len(open) > 0:
			depth, inKey, keySize = open[len(open)-1].depth, open[len(open)-1].inline, 0
		case c == '=':
			inKey = false
		case c == '.' && inKey:
			depth++
		}
		if inKey {
			keySize += i + 1 - start
		}
		if depth > maxNesting || keySize > maxKeySize {
			return pastLimit(depth, 1+strings.Count(text[:start], "\n"))
		}
	}
	return nil
}

func pastLimit(depth, line int) error {
	if depth > maxNesting {
		return fault.New("a manifest needs four levels at most", "line %d: nesting deeper than %d", line, maxNesting)
	}
	return fault.New("check that this is the right file", "line %d: a key longer than %d bytes", line, maxKeySize)
}

// stringEnd returns the index after the string that starts at i, or where an unclosed one breaks off.
func stringEnd(text string, i int) int {
	quote := text[i : i+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[i:], triple) {
		quote = triple
	}
	for i += len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case text[i] == '\n' && len(quote) == 1:
			return i
		case strings.HasPrefix(text[i:], quote):
			i += len(quote)
			for len(quote) == 3 && i < len(text) && text[i] == quote[0] {
				i++ // a multi-line string may end in quotes of its own
			}
			return i
		}
	}
	return len(text)
}
