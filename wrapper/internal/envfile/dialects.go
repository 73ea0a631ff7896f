package envfile

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

// A Doubt is a way in which another reader of env files would give a variable another value.
type Doubt struct {
	Cause, Hint string

	// Usual is set if people who write this nearly always mean what hermex reads.
	Usual bool
}

const asText = "to keep it as text, put the value in 'single quotes'"

// The file has text for hermex where another reader sees syntax, so its author may have meant that.
var (
	backtick    = Doubt{Cause: "backticks are plain text here, but quotes to Node's dotenv and a command to a shell", Hint: "use 'single quotes' in their place, or around them to keep them"}
	dollar      = Doubt{Cause: "a $ is plain text here, but a shell or Compose would expand it", Hint: "write the value out, or define the name above; " + asText}
	hash        = Doubt{Cause: "a # is part of the value here, but starts a comment for Node's dotenv", Hint: "put spaces around the # of a comment; " + asText}
	tightHash   = Doubt{Cause: "a # starts a comment here, but is part of the value for systemd", Hint: "put a space after the # of a comment; " + asText}
	backslash   = Doubt{Cause: "a backslash stays here, but a shell and systemd would take it out", Hint: asText}
	otherEscape = Doubt{Cause: "a backslash stays here, but starts an escape for Compose or python-dotenv", Hint: asText}
	innerQuote  = Doubt{Cause: "quotes inside the value stay here, but a shell would take them out", Hint: "put the whole value in quotes"}
	tilde       = Doubt{Cause: "a ~ is plain text here, but a shell would expand it", Hint: "write the folder out; " + asText}
	statements  = Doubt{Cause: "the value goes on here where a shell would end it", Hint: "write one definition a line; " + asText}
)

const ifShared = "this matters only if that program reads the file too, or did before"

// In these, it is the other reader that would surprise the author.
var (
	comment     = Doubt{"the comment would be part of the value for systemd", ifShared, true}
	reference   = Doubt{"systemd and Node's dotenv would not expand the $", ifShared, true}
	escape      = Doubt{"a shell, systemd or Node's dotenv would keep the backslash of an escape", ifShared, true}
	operator    = Doubt{"a shell would take &, |, <, > or a bracket for its own", ifShared, true}
	joined      = Doubt{"systemd before 254 would join this line to the comment above, which ends in a backslash", ifShared, true}
	singleQuote = Doubt{`python-dotenv would read ${…} or a backslash in single quotes`, ifShared, true}
)

// doubt keeps the first doubt about a definition, or the first that is not usual.
func (p *parser) doubt(applies bool, d *Doubt) {
	if applies && (p.doubted == nil || p.doubted.Usual && !d.Usual) {
		p.doubted = d
	}
}

// doubtBare looks at a value without quotes. expand sees to what it shares with one in double quotes.
func (p *parser) doubtBare(raw string) {
	p.doubt(strings.Contains(raw, "`"), &backtick)
	p.doubt(strings.Contains(raw, "#"), &hash)
	p.doubt(strings.Contains(raw, `\`), &backslash)
	p.doubt(strings.ContainsAny(raw, `'"`), &innerQuote)
	p.doubt(strings.HasPrefix(raw, "~") || strings.Contains(raw, ":~"), &tilde)
	p.doubt(strings.Contains(raw, ";") || raw != "" && holdsDefinition(raw), &statements)
	p.doubt(strings.ContainsAny(raw, "&|<>()"), &operator)
}

// isShellSyntax reports whether a shell makes something of a $ that rest follows.
func isShellSyntax(rest string) bool {
	return rest != "" && (ascii.IsWord(rest[0]) || strings.IndexByte("$({[@*#?!-", rest[0]) >= 0)
}
