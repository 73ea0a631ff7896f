package envfile

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// value reads what follows an =, and stops on the value's last line. right is the rest of the first line.
func (p *parser) value(right string, exported bool) (string, error) {
	if start := strings.TrimLeft(right, blanks); start != "" && (start[0] == '"' || start[0] == '\'') {
		p.rest = p.rest[len(right)-len(start):]
		return p.quoted()
	}
	raw := strings.Trim(withoutComment(right), blanks)
	if cause, hint := ambiguity(raw, exported); cause != "" {
		return "", refuse(p.line, cause, hint)
	}
	p.doubtBare(raw)
	after := right[len(withoutComment(right)):]
	p.doubt(len(after) > len(" #") && !strings.ContainsAny(after[2:3], blanks+"#"), &tightHash)
	p.doubt(after != "", &comment)
	return p.expand(raw, false)
}

func withoutComment(s string) string {
	s, _, _ = strings.Cut(s, " #")
	s, _, _ = strings.Cut(s, "\t#")
	return s
}

// ambiguity finds a value without quotes whose author probably meant something other than its text.
func ambiguity(raw string, exported bool) (cause, hint string) {
	first, _ := utf8.DecodeRuneInString(raw)
	last, _ := utf8.DecodeLastRuneInString(raw)
	switch {
	case raw == "":
	case strings.ContainsRune("“”„‘’‚«", first):
		return "typographic quotes", `use straight quotes: "`
	case isInvisible(first) || isInvisible(last):
		return invisibleCause, "retype the line, or put the value in quotes if the character belongs to it"
	case last == '\\':
		return "the line ends in a backslash", `put the value in 'single quotes' to keep the backslash, or in "double quotes" to go on in the next line`
	case strings.Contains(raw, "; export ") || exported && holdsDefinition(raw):
		return "there is more than one statement on this line", "write one definition a line, or put the value in quotes"
	}
	return "", ""
}

func holdsDefinition(raw string) bool {
	for _, word := range strings.Fields(raw)[1:] {
		if name, _, found := strings.Cut(word, "="); found && isName(name) {
			return true
		}
	}
	return false
}

func (p *parser) quoted() (string, error) {
	const hint = `close each quote; inside double quotes, write \" for a quote and \\ for a backslash`
	quote, end := p.rest[0], 1
	for ; end < len(p.rest) && p.rest[end] != quote; end++ {
		if quote == '"' && p.rest[end] == '\\' {
			end++
		}
	}
	if end >= len(p.rest) {
		return "", refuse(p.line, "the quote is never closed", hint)
	}
	raw := p.rest[1:end]
	lastLine := p.line + strings.Count(raw, "\n")
	p.rest = p.rest[end+1:]
	after, _, _ := strings.Cut(p.rest, "\n")
	if strings.Trim(withoutComment(after), blanks) != "" {
		if quote == '\'' && strings.HasSuffix(raw, `\`) {
			return "", refuse(lastLine, "a backslash does not escape a single quote", "put the value in double quotes")
		}
		if lastLine > p.line {
			return "", refuse(p.line, "the quote runs to line "+strconv.Itoa(lastLine)+", where text follows it", hint)
		}
		return "", refuse(p.line, "text follows the closing quote",
			`put the whole value in double quotes, with \" for a quote in it, and put a space before a # comment`)
	}
	p.doubt(strings.Contains(after, "#"), &comment)
	p.doubt(quote == '\'' && (strings.Contains(raw, "${") || strings.Contains(raw, `\\`) || strings.HasSuffix(raw, `\`)), &singleQuote)
	var err error
	if quote == '"' {
		raw, err = p.expand(raw, true)
	}
	p.line = lastLine
	return raw, err
}
