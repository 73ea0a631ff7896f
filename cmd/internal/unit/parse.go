package unit

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

const (
	maxFileSize = 8 << 20
	blanks      = " \t" // systemd takes no other space character for one
)

// A setting is one assignment of a unit file.
type setting struct {
	section, key, value string

	file      string
	line      int
	generated bool // it stands between the marks of a drop-in that hermex wrote
}

// String names the setting and its place. It leaves the value out, which may be a secret.
func (s setting) String() string {
	return fmt.Sprintf("%s= (%s:%d)", cli.Printable(s.key), cli.Printable(s.file), s.line)
}

func readFile(file string) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if len(data) > maxFileSize {
		err = fmt.Errorf("%s is larger than %d MiB", cli.Printable(file), maxFileSize>>20)
	}
	return string(data), err
}

// parse reads a unit file. go-systemd's parser has the rules of an older systemd, and its errors repeat the text.
func parse(file, text string) ([]setting, error) {
	if strings.Contains(text, "\x00") {
		return nil, cli.Errorf("save it as UTF-8, which is all that systemd reads", "%s is not a unit file: it holds a NUL character", cli.Printable(file))
	}
	var head string // of the section, with its brackets
	var settings []setting
	for _, l := range joinLines(text) {
		key, value, assigns := strings.Cut(l.text, "=")
		switch s := (setting{key: strings.TrimSpace(key), file: file, line: l.number, generated: l.generated}); {
		case strings.HasPrefix(l.text, "["):
			if strings.Index(l.text, "]") != len(l.text)-1 {
				return nil, cli.Errorf("write the section's name alone on its line, as in [Service]", "%s:%d: this is not the head of a section", cli.Printable(file), l.number)
			}
			head = l.text
		case strings.HasPrefix(l.text, ".include"):
			return nil, cli.Errorf("move the included settings to a drop-in", "%s:%d: systemd no longer reads .include", cli.Printable(file), l.number)
		case strings.HasPrefix(s.key, "Exec") && (hasOddEdge(key) || hasOddEdge(value)):
			return nil, cli.Errorf("type it again with plain spaces", "%v has a space character that systemd takes for text", s)
		case assigns && s.key != "" && !hasOddEdge(key) && head != "": // systemd passes over any other line too
			s.section, s.value = head[1:len(head)-1], strings.TrimSpace(value)
			settings = append(settings, s)
		}
	}
	return settings, nil
}

// hasOddEdge finds a space such as U+00A0 at either end, which parse trims and systemd does not.
func hasOddEdge(text string) bool {
	return strings.Trim(text, blanks) != strings.TrimSpace(text)
}

type logicalLine struct {
	text      string
	number    int
	generated bool
}

// joinLines drops the comments, also those inside a continued line, and joins what a backslash continues.
func joinLines(text string) (lines []logicalLine) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	var joined strings.Builder
	var first int
	var generated bool
	// The empty line that is added ends a continuation at the end of the file.
	for i, line := range strings.Split(text+"\n", "\n") {
		if bare := strings.Trim(line, blanks); strings.HasPrefix(bare, "#") || strings.HasPrefix(bare, ";") {
			generated = bare == firstMark || generated && bare != lastMark
			continue
		}
		if joined.Len() == 0 {
			first = i + 1
		}
		if endsInEscape(line) {
			joined.WriteString(line[:len(line)-1] + " ")
			continue
		}
		if whole := strings.Trim(joined.String()+line, blanks); whole != "" {
			lines = append(lines, logicalLine{whole, first, generated})
		}
		joined.Reset()
	}
	return lines
}

func endsInEscape(text string) bool {
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}
