package profile

import (
	"errors"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	textfile "github.com/hermex-dev/hermex/wrapper/internal/text"
)

// parseTOML turns a file as an editor saved it into a plain map. Decoding into structs would
// match keys in any case and drop values of the wrong type without a word.
func parseTOML(data []byte) (map[string]any, error) {
	if len(data) > maxSize {
		return nil, fault.New("check that this is the right file", "it is larger than a manifest's limit of 1 MiB")
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	if err := checkNesting(text); err != nil {
		return nil, err
	}
	var doc any // spares the library a copy by reflection
	if _, err := toml.Decode(text, &doc); err != nil {
		return nil, syntaxError(text, err)
	}
	table, _ := doc.(map[string]any)
	return table, nil
}

// syntaxError says where, and never repeats the parser's message, which can quote a value.
func syntaxError(text string, err error) error {
	var parse toml.ParseError
	if !errors.As(err, &parse) {
		return fault.New("compare it with what `hermex init` writes", "it is not valid TOML")
	}
	lines := strings.Split(text, "\n")
	if at := parse.Position.Start; at < len(text) && text[at] == '\n' { // the library has counted that line end already
		parse.Position.Line = 1 + strings.Count(text[:at], "\n")
	}
	line := lines[min(max(parse.Position.Line, 1), len(lines))-1]
	cause, hint := "invalid TOML", `write key = "text" or key = ["a", "b"], and close every quote and bracket`
	switch {
	case strings.Contains(parse.Message, "already"):
		cause, hint = "a key or table is defined twice", "merge the two"
	case strings.Contains(parse.Message, "escape") || strings.Contains(parse.Message, "hexadecimal digits"):
		cause, hint = "invalid escape in a string", "put text that holds backslashes in 'single quotes'"
	case strings.HasPrefix(line, "```"):
		cause, hint = "a Markdown code fence", "take out the ``` lines"
	case strings.ContainsAny(line, "“”‘’„"):
		cause, hint = "typographic quotes", `use straight quotes: "`
	case strings.ContainsAny(line, "\u00a0\u200b\u202f\u3000\ufeff"):
		cause, hint = "a non-breaking or invisible space", "retype the line with plain spaces"
	}
	return fault.New(hint, "line %d, column %d: %s", parse.Position.Line, parse.Position.Col, cause)
}
