package launch

import (
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// Streams are the request's.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer // nil is captured
	Limit          int       // of each captured one; 0 is the default

	keyboard io.Reader  // what is typed on the child's terminal
	copies   []*os.File // to be closed at the end
}

// withSecret moves Stdin to the keyboard of a terminal, and puts a secret in its place.
func (s Streams) withSecret(r Ready) Streams {
	if r.Plan.Settings().TTY && r.Setup.runner == nil {
		s.Stdin, s.keyboard = nil, s.Stdin
	}
	if r.Values.Stdin != nil {
		s.Stdin = r.Values.Stdin.Reader()
	}
	return s
}

// copyFiles lets Start's caller close its files.
func (s *Streams) copyFiles() (err error) {
	copies := map[*os.File]*os.File{}
	own := func(f *os.File) *os.File {
		if copies[f] == nil && err == nil {
			if copies[f], err = osfile.Duplicate(f); err == nil {
				s.copies = append(s.copies, copies[f])
			}
		}
		return copies[f]
	}
	for _, stream := range []*io.Reader{&s.Stdin, &s.keyboard} {
		if f, ok := (*stream).(*os.File); ok {
			*stream = own(f)
		}
	}
	for _, stream := range []*io.Writer{&s.Stdout, &s.Stderr} {
		if f, ok := (*stream).(*os.File); ok {
			*stream = own(f)
		}
	}
	if err != nil {
		return fault.New("give a file that is open", "cannot use a stream of the request: %v", fault.Cause(err))
	}
	return nil
}

// complaintSize is how much of a failed child's standard error is searched for its last lines.
const complaintSize = 64 << 10

// lastLines makes them fit for a message.
func lastLines(text string) string {
	const mostLines, mostBytes = 5, 1000
	var lines []string
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "); line != "" {
			lines = append(lines, line)
		}
	}
	text = strings.Join(lines[max(0, len(lines)-mostLines):], "\n")
	return strings.ToValidUTF8(text[max(0, len(text)-mostBytes):], "")
}
