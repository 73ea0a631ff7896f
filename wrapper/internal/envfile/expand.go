package envfile

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// expand resolves references and, in double quotes, escapes. It makes one pass, so that neither
// an escaped $ nor the value of a reference is read again.
func (p *parser) expand(raw string, escapes bool) (string, error) {
	var out strings.Builder
	lineOf := func(i int) int { return p.line + strings.Count(raw[:i], "\n") }
	lastBrace := strings.LastIndexByte(raw, '}')
	for i := 0; i < len(raw); {
		piece, size := raw[i:i+1], 1
		switch {
		case raw[i] == '\\' && escapes:
			piece, size = unescape(raw[i:i+2]), 2
			p.doubt(len(piece) < size, &escape)
			p.doubt(strings.IndexByte("abfv0'", raw[i+1]) >= 0, &otherEscape)
			if strings.ContainsAny(piece, "\n\r\t") && isWindowsPath(raw) {
				return "", refuse(lineOf(i), `a Windows path in double quotes, where \n, \r and \t are escapes`, "put it in 'single quotes'")
			}
		case strings.HasPrefix(raw[i:], "${") && i < lastBrace:
			name, _, _ := strings.Cut(raw[i+2:], "}")
			at, defined := p.index[name]
			if !defined {
				return "", undefined(lineOf(i), name)
			}
			piece, size = p.entries[at].Value, len("${}")+len(name)
		case raw[i] == '$':
			name := identifier(raw[i+1:])
			if at, defined := p.index[name]; defined {
				piece, size = p.entries[at].Value, len("$")+len(name)
			} else if isCallers(name) {
				return "", undefined(lineOf(i), name)
			}
		}
		p.doubt(raw[i] == '`', &backtick)
		p.doubt(raw[i] == '$' && size > 1, &reference)
		p.doubt(raw[i] == '$' && size == 1 && isShellSyntax(raw[i+1:]), &dollar)
		if out.Len()+len(piece) > maxVariable {
			return "", tooLong(p.line)
		}
		out.WriteString(piece)
		i += size
	}
	return out.String(), nil
}

// unescape keeps the backslash of an escape that it does not know, as a shell does.
func unescape(pair string) string {
	switch pair[1] {
	case 'n':
		return "\n"
	case 'r':
		return "\r"
	case 't':
		return "\t"
	case '\n':
		return ""
	case '"', '\\', '$', '`':
		return pair[1:]
	}
	return pair
}

func isWindowsPath(raw string) bool {
	return len(raw) > 3 && ascii.IsLetter(raw[0]) && raw[1:3] == `:\` && raw[3] != '\\'
}

// isCallers is true for the names whose author surely expects the caller's value, and never the text.
func isCallers(name string) bool { return name == "HOME" || name == "PATH" }

func undefined(line int, name string) error {
	const hint = "write the value out, or define the name above; to keep the text as it is, put the value in 'single quotes'"
	switch {
	case isCallers(name):
		return refuse(line, "$"+name+" is not defined earlier in this file, and the caller's is never used", hint)
	case name == "" || identifier(name) != name:
		return refuse(line, "${…} holds something other than a name, such as a default", hint)
	}
	return refuse(line, "${…} names a variable that is not defined earlier in this file", hint)
}
