package unit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A word is one item of a setting, as it is written and as systemd reads it. Specifiers and variables are in both.
type word struct{ raw, text string }

// splitWords follows systemd: a quote may start anywhere in a word, and escapes work inside both kinds.
func splitWords(value string) (words []word, err error) {
	for {
		if value = strings.TrimLeft(value, blanks); value == "" {
			return words, nil
		}
		var text strings.Builder
		var quote byte
		i := 0
		for i < len(value) && (quote != 0 || !strings.Contains(blanks, value[i:i+1])) {
			c, length := value[i], 1
			switch {
			case c == '\\':
				var meant string
				meant, length = unescape(value[i:])
				text.WriteString(meant)
			case quote == 0 && (c == '"' || c == '\''):
				quote = c
			case quote != 0 && c == quote:
				quote = 0
			default:
				text.WriteByte(c)
			}
			i += length
		}
		if quote != 0 {
			return words, errors.New("a quote is not closed")
		}
		words, value = append(words, word{value[:i], text.String()}), value[i:]
	}
}

// unescape reads the escape that text starts with. One that systemd does not know means itself.
func unescape(text string) (meant string, length int) {
	switch {
	case len(text) == 1:
		return text, 1
	case text[1] == 's':
		return " ", 2
	case text[1] == '"' || text[1] == '\'':
		return text[1:2], 2
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, 0)
	switch {
	case err != nil || r == 0:
		return text[:2], 2
	case multibyte:
		return string(r), len(text) - len(rest)
	}
	return string([]byte{byte(r)}), len(text) - len(rest)
}

// quote writes text as one word. It leaves specifiers and variables to the caller.
func quote(text string) string {
	needsQuotes := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("%$+,-./:=@_*~!", r)
	}
	if text != "" && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	var quoted strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + text[:1])
		case r != utf8.RuneError && unicode.IsPrint(r):
			quoted.WriteRune(r)
		default:
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&quoted, `\x%02x`, b)
			}
		}
		text = text[size:]
	}
	return `"` + quoted.String() + `"`
}

func escapeSpecifiers(text string) string { return strings.ReplaceAll(text, "%", "%%") }

// withoutSpecifiers returns what text means, unless that depends on a specifier.
func withoutSpecifiers(text string) (string, bool) {
	return strings.ReplaceAll(text, "%%", "%"), !strings.Contains(strings.ReplaceAll(text, "%%", ""), "%")
}
