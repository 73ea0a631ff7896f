package unit

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func values(t interface{ Fatal(...any) }, text string) (list []string) {
	settings, err := parse("a.service", text)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range settings {
		list = append(list, fmt.Sprintf("%d %s.%s=%s", s.line, s.section, s.key, s.value))
	}
	return list
}

func TestLinesAreReadAsSystemdReadsThem(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for text, want := range map[string][]string{
		"\ufeff[S]\r\nA = 1 \\\r\n 2\r\nB=3":            {"2 S.A=1   2", "4 S.B=3"},
		"[S]\nA=1\\\n# note\n ; note\n2\n":              {"2 S.A=1 2"},
		"[S]\n# a comment is not continued \\\nA=1\n":   {"3 S.A=1"},
		"[S]\nA=1\\\\\nB=2\n":                           {`2 S.A=1\\`, "3 S.B=2"},
		"[S]\nA=1\\\n\nB=2\\":                           {"2 S.A=1", "4 S.B=2"},
		"A=[outside]\n[S]\nno sign\n=1\nB=a=b # text\n": {"5 S.B=a=b # text"},
		"[S]\nA=" + long + "\nB=" + long + "\n":         {"2 S.A=" + long, "3 S.B=" + long},
	} {
		if got := values(t, text); !slices.Equal(got, want) {
			t.Errorf("%.60q: %.60q", text, got)
		}
	}
}

func TestWordsAreReadAsSystemdReadsThem(t *testing.T) {
	words, err := splitWords(`a"b c"'d' "" \x41\101\u00e9\s\t 'it\'s' \q\x00 \;`)
	var got []string
	for _, w := range words {
		got = append(got, w.text)
	}
	if want := []string{"ab cd", "", "AAé \t", "it's", `\q\x00`, `\;`}; err != nil || !slices.Equal(got, want) {
		t.Errorf("%q, %v", got, err)
	}
}

// Whatever a flag holds, it is one argument of one line, and means itself.
func TestAFlagStaysText(t *testing.T) {
	pieces := rapid.SampledFrom([]string{" ", "\n", "\r", `"`, "'", `\`, ";", "%", "%i", "$", "$A", "${A}", "#", "é", "\xff", "\u00a0", "a", "[Unit]", "ExecStart="})
	rapid.Check(t, func(t *rapid.T) {
		var flags []string
		for _, parts := range rapid.SliceOfN(rapid.SliceOf(pieces), 1, 4).Draw(t, "flags") {
			flags = append(flags, strings.Join(parts, ""))
		}
		prefix := rapid.SampledFrom([]string{"", ":", "-+", "!!"}).Draw(t, "prefix")
		original, _ := parseCommands(setting{value: prefix + "/bin/x last"})
		line, _ := original[0].behind("/opt/100% own/hermex", flags, nil, "/bin/x")
		settings, err := parse("", "[Service]\nExecStart="+line+"\n")
		if err != nil || len(settings) != 1 {
			t.Fatalf("%q: %v", line, err)
		}
		commands, err := parseCommands(settings[0])
		if err != nil || len(commands) != 1 || commands[0].prefix != prefix || commands[0].program != "/opt/100%% own/hermex" {
			t.Fatalf("%q: %v", line, err)
		}
		var got []string
		for _, w := range commands[0].arguments() {
			text, known := commands[0].literal(w)
			if got = append(got, text); !known {
				t.Fatalf("systemd would expand %s", w.raw)
			}
		}
		if want := slices.Concat([]string{"run"}, flags, []string{"--", "/bin/x", "last"}); !slices.Equal(got, want) {
			t.Fatalf("%q\nwant %q", got, want)
		}
	})
}

func TestAValueOfAnEnvironmentFileIsNeverTakenForAName(t *testing.T) {
	got := cli.EnvironmentEntries("# A=1\nKEY=\"-----BEGIN\nc2VjcmV0=\n-----END\"\n B = 'x\ny=' \r\nC=it's\\\nD=\nno sign\nE=")
	if want := []string{"KEY=-----BEGIN\nc2VjcmV0=\n-----END", "B=x\ny=", "C=it's\nD=", "E="}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

// FuzzWrap holds that a wrapped command reads back with the arguments that it had.
func FuzzWrap(f *testing.F) {
	f.Add("[Service]\nExecStart=-@/bin/a b 'c d' \\; ; :/bin/e \\\n# f\n $G %i\\\\\n")
	f.Add("[Service]\r\nExecStop=\"+/bin/a b\" \\x41\\q\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		cli.EnvironmentEntries(text)
		settings, _ := parse("", text)
		for _, s := range settings {
			commands, _ := parseCommands(s)
			for _, c := range commands {
				line, err := c.behind("/hermex", nil, nil, c.program)
				if err != nil || c.has("|") {
					continue
				}
				again, err := parse("", "[Service]\nExecStart="+line)
				if err != nil {
					continue // an odd space at its end is refused, not misread
				}
				wrapped, err := parseCommands(again[0])
				if err != nil || len(again) != 1 || len(wrapped) != 1 {
					t.Fatalf("%q: %v", line, err)
				}
				if got, want := wrapped[0].words, c.arguments(); !slices.Equal(got[len(got)-len(want):], want) {
					t.Fatalf("%q became %q", s.value, line)
				}
			}
		}
	})
}
