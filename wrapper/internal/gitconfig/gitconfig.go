// Package gitconfig reads one file of git's configuration as git does, without following includes.
// go-git's parser refuses files that git takes, such as one with [a.b] or with text that is not UTF-8.
package gitconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
)

const blanks = " \t\r"

// An Entry is one assignment.
type Entry struct {
	Key   string // as in remote.Origin.url: only the subsection keeps its case
	Value string
	Bare  bool // it has no =, which means true
}

// A File is its entries, in their order.
type File []Entry

// Get returns the last value of a key, which is the one that counts, or "".
func (f File) Get(key string) string {
	for _, e := range slices.Backward(f) {
		if e.Key == key {
			return e.Value
		}
	}
	return ""
}

// Parse refuses what git refuses. An error repeats none of the text, which may hold a token.
func Parse(data []byte) (file File, err error) {
	// The second line end is for a backslash at the very end.
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n") + "\n\n"
	var section string
	for rest := text; ; {
		if rest = strings.TrimLeft(rest, blanks+"\n"); rest == "" {
			return file, nil
		}
		start, ok := len(text)-len(rest), true
		switch rest[0] {
		case '#', ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case '[':
			section, rest, ok = cutSection(rest[1:])
		default:
			var e Entry
			e, rest, ok = cutEntry(rest)
			e.Key, _, _ = strings.Cut(section+e.Key, "\x00") // git holds both as C strings
			e.Value, _, _ = strings.Cut(e.Value, "\x00")
			file = append(file, e)
		}
		if !ok {
			return nil, fmt.Errorf("line %d is not in git's syntax", 1+strings.Count(text[:start], "\n"))
		}
	}
}

// cutName returns a name in lower case. Like the functions below, it counts on a line end after the text.
func cutName(text, punctuation string) (name, rest string) {
	end := strings.IndexFunc(text, func(r rune) bool { return !ascii.IsAlphanumeric(r) && !strings.ContainsRune(punctuation, r) })
	return strings.ToLower(text[:end]), text[end:]
}

// cutSection reads what follows a [, and returns how the keys below it start.
func cutSection(text string) (prefix, rest string, ok bool) {
	name, text := cutName(text, "-.")
	if text[0] == ']' {
		return name + ".", text[1:], name != ""
	}
	if rest = strings.TrimLeft(text, blanks); len(rest) == len(text) || rest[0] != '"' {
		return "", "", false
	}
	var subsection []byte
	for rest = rest[1:]; rest[0] != '"'; rest = rest[1:] {
		if rest = strings.TrimPrefix(rest, `\`); rest[0] == '\n' {
			return "", "", false
		}
		subsection = append(subsection, rest[0])
	}
	rest, ok = strings.CutPrefix(rest, `"]`)
	return name + "." + string(subsection) + ".", rest, ok
}

func cutEntry(text string) (e Entry, rest string, ok bool) {
	e.Key, rest = cutName(text, "-")
	switch rest = strings.TrimLeft(rest, " \t"); {
	case !ascii.IsLetter(text[0]):
	case rest[0] == '\n':
		e.Bare, ok = true, true
	case rest[0] == '=':
		e.Value, rest, ok = cutValue(rest[1:])
	}
	return e, rest, ok
}

// cutValue stops at the line's end or its comment. It keeps a tab between words, where older gits put a space.
func cutValue(text string) (value, rest string, ok bool) {
	var out []byte
	kept, quoted := 0, false // kept leaves out the blanks at the end
	for ; text[0] != '\n' && (quoted || text[0] != '#' && text[0] != ';'); text = text[1:] {
		switch c := text[0]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			text = text[1:]
			if i := strings.IndexByte(`ntb\"`, text[0]); i >= 0 {
				out = append(out, "\n\t\b\\\""[i])
			} else if text[0] != '\n' {
				return "", "", false
			}
		case !quoted && strings.IndexByte(blanks, c) >= 0:
			if len(out) > 0 {
				out = append(out, c)
			}
			continue
		default:
			out = append(out, c)
		}
		kept = len(out)
	}
	return string(out[:kept]), text, !quoted
}

// String writes the entries so that git reads them back as they are.
func (f File) String() string {
	var text strings.Builder
	last := "\n" // no section is called so
	for _, e := range f {
		cut := strings.LastIndexByte(e.Key, '.')
		if head := e.Key[:max(cut, 0)]; head != last && cut >= 0 {
			if section, subsection, has := strings.Cut(head, "."); has {
				fmt.Fprintf(&text, "[%s \"%s\"]\n", section, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(subsection))
			} else {
				fmt.Fprintf(&text, "[%s]\n", section)
			}
			last = head
		}
		if text.WriteString("\t" + e.Key[cut+1:]); !e.Bare {
			text.WriteString(" = " + Quote(e.Value))
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// Quote writes a value.
func Quote(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(value) + `"`
}
