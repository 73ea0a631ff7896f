package main

import (
	"bytes"
	"flag"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

var cutMark = regexp.MustCompile(`\n\[(\d+) bytes cut\]\n`)

// However text is written and read, every byte is shown in its place or counted as cut, and no character is broken.
func TestABacklogAccountsForEveryByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 40).Draw(t, "limit")
		text := rapid.StringOf(rapid.RuneFrom([]rune("aé€😀"))).Draw(t, "text")
		s, at := newStreams(limit), 0
		take := func(over bool) {
			out := s.take(over)
			parts, cut := cutMark.Split(out.Stdout, 2), 0
			if out.Cut {
				cut, _ = strconv.Atoi(cutMark.FindStringSubmatch(out.Stdout)[1])
			}
			shown := 0
			for i, part := range parts {
				if !strings.HasPrefix(text[at+i*cut:], part) {
					t.Fatalf("%q does not follow byte %d", out.Stdout, at)
				}
				at, shown = at+len(part), shown+len(part)
			}
			if at += cut; shown > limit {
				t.Fatalf("%q is over the limit", out.Stdout)
			}
		}
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "write")
			_, _ = s.stdout.Write([]byte(rest[:n]))
			if rest = rest[n:]; limit >= 2*utf8.UTFMax && rapid.Bool().Draw(t, "read") {
				take(false)
			}
		}
		if take(true); at != len(text) {
			t.Fatalf("%d of %d bytes", at, len(text))
		}
	})
}

func onScreen(parts ...[]byte) string {
	var plain bytes.Buffer
	s := &screen{to: &plain}
	for _, part := range parts {
		_, _ = s.Write(part)
	}
	return plain.String()
}

var screens = map[string]string{
	"a\r\nb\r\r\n":                          "a\nb\n",
	"\x1b[1;31mred\x1b[0m\té":               "red\té",
	"\x1b]0;title\a$ \x1b]8;;x\x1b\\link":   "$ link",
	"\r10%\r\x1b[K20%\r\n":                  "10%\n20%\n",
	"\x1b(B\x1b=\x1b[?2004h> \a\x00":        "> ",
	"\x1b]never ended\nthe next line stays": "\nthe next line stays",
}

func TestAScreenGivesPlainLines(t *testing.T) {
	for sent, want := range screens {
		if got := onScreen([]byte(sent)); got != want {
			t.Errorf("%q: got %q, want %q", sent, got, want)
		}
	}
}

func FuzzScreen(f *testing.F) {
	for sent := range screens {
		for split := range len(sent) {
			f.Add([]byte(sent[:split]), []byte(sent[split:]))
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		got := onScreen(first, second)
		if whole := onScreen(bytes.Join([][]byte{first, second}, nil)); got != whole || strings.ContainsAny(got, "\x1b\r") {
			t.Errorf("%q in two writes, %q in one", got, whole)
		}
	})
}
