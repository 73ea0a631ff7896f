// Package envfile reads files of NAME=value lines. docs/reference/secrets.md describes the format.
//
// The warnings of other readers follow their source: pkg/kvfile in docker/cli, dotenv in compose-spec/compose-go,
// and src/basic/env-file.c in systemd.
//
// An error gives a line's number and never its text. Even what stands before an = or inside ${ }
// can be part of a secret that was pasted without quotes.
package envfile

import (
	"bytes"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/text"
)

// MaxSize is the size in bytes of the largest file that Parse accepts.
const MaxSize = 1 << 20

const (
	// maxVariable is the longest NAME=value that Linux passes to a program.
	maxVariable = 131071
	// maxTotal counts replaced definitions too, so it bounds the time as well as the memory.
	maxTotal = 2 * MaxSize

	blanks = " \t"
)

// Entry is a variable, and the line on which its last definition starts.
type Entry struct {
	Name, Value string
	Line        int
	Doubt       *Doubt // or nil
}

// Parse returns each name once, in the order of first appearance, with its last value.
// An error is a *fault.Error whose message starts with "line N: ".
func Parse(data []byte) ([]Entry, error) {
	if len(data) > MaxSize {
		line := 1 + bytes.Count(data[:MaxSize], []byte("\n"))
		return nil, refuse(line, "the file passes its limit of 1 MiB", "check that this is the right file")
	}
	if err := checkAppended(data); err != nil {
		return nil, err
	}
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	p := parser{rest: source, line: 1, index: map[string]int{}}
	for p.rest != "" {
		if err := p.statement(); err != nil {
			return nil, err
		}
	}
	return p.entries, nil
}

type parser struct {
	rest    string // This is the text that has not been read.
	line    int    // This is the line on which rest starts.
	entries []Entry
	index   map[string]int
	total   int
	doubted *Doubt // This is about the definition that is being read.
}

// statement reads a blank line, a comment or a definition.
func (p *parser) statement() error {
	// Files that were joined with cat have a byte-order mark at each seam.
	p.rest = strings.TrimLeft(p.rest, blanks+"\ufeff")
	line, _, _ := strings.Cut(p.rest, "\n")
	if line == "" || line[0] == '#' || line[0] == ';' {
		p.doubted = nil
		p.doubt(strings.HasSuffix(line, `\`), &joined)
		p.nextLine()
		return nil
	}
	left, right, found := strings.Cut(line, "=")
	name, exported := withoutExport(strings.TrimRight(left, blanks))
	if !found || !isName(name) || isBase64(line) {
		cause, hint := diagnose(line)
		return refuse(p.line, cause, hint)
	}
	entry := Entry{Name: name, Line: p.line}
	p.rest = p.rest[len(line)-len(right):]
	var err error
	if entry.Value, err = p.value(right, exported); err != nil {
		return err
	}
	entry.Doubt, p.doubted = p.doubted, nil
	p.nextLine()
	return p.define(entry)
}

func (p *parser) nextLine() {
	_, p.rest, _ = strings.Cut(p.rest, "\n")
	p.line++
}

func (p *parser) define(e Entry) error {
	size := len(e.Name) + len("=") + len(e.Value)
	if size > maxVariable {
		return tooLong(e.Line)
	}
	if p.total += size; p.total > maxTotal {
		return refuse(e.Line, "the values expand to more than 2 MiB in all", "repeat long values less often")
	}
	if i, defined := p.index[e.Name]; defined {
		p.entries[i] = e
		return nil
	}
	p.index[e.Name] = len(p.entries)
	p.entries = append(p.entries, e)
	return nil
}

func tooLong(line int) error {
	return refuse(line, "the variable is longer than the limit of 131,071 bytes", "put the value in a file, and pass its path")
}

func refuse(line int, cause, hint string) error {
	return fault.New(hint, "line %d: %s", line, cause)
}
