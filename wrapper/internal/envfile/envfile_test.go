package envfile

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// The command line overrides these.
func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestValues(t *testing.T) {
	for file, want := range map[string]string{
		"A=1":                            "1",
		"A=":                             "",
		"  export \t A = two words \t\n": "two words",
		"; note\n# it's\n\nA=1 # note":   "1",
		"A=1\t# note":                    "1",
		"A= # note":                      "",
		"A=#fff":                         "#fff",
		"A=x#y=z":                        "x#y=z",
		"A=host=db user=app":             "host=db user=app",
		`A=it's "so"`:                    `it's "so"`,
		`A=C:\new\temp`:                  `C:\new\temp`,
		`A='C:\new\'`:                    `C:\new\`,
		`A="C:\\new"`:                    `C:\new`,
		`A=" # " # "note"`:               " # ",
		`A="\n\r\t\"\\\$\d\é"`:           "\n\r\t\"\\$\\d\\é",
		"A=\"1\r\n# 2\r\nB=3\"\r\n":      "1\n# 2\nB=3",
		"A=\"one \\\ntwo\"":              "one two",
		"A='${HOME}\n\\n'":               "${HOME}\n\\n",
		"B=1\nA=$B/${B}x/$Bx":            "1/1x/$Bx",
		"B=1\nA=\"$B \\$B \\${B}\"":      "1 $B ${B}",
		"C=1\nB='$C'\nA=$B":              "$C",
		"A=$B\nB=1":                      "$B",
		"A=1\nA=${A}2":                   "12",
		"HOME=/h\nA=$HOME/x":             "/h/x",
		"A=$2y$10$ab$$ $(id) $HOMES ${$": "$2y$10$ab$$ $(id) $HOMES ${$",
		"a.b-c=1\nA=${a.b-c}":            "1",
		"export=1\nexportB=2\nA=$export": "1",
		"B=1\n\ufeffA=2":                 "2",
		"connectionTimeoutMs=\nA=":       "",
		"AWS_PROFILE=\nA=":               "",
	} {
		entries, err := Parse([]byte(file))
		i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == "A" })
		if err != nil || i < 0 || entries[i].Value != want {
			t.Errorf("%q: got %+v, %v; want A=%q", file, entries, err, want)
		}
	}
}

func TestTheLastDefinitionWins(t *testing.T) {
	got, err := Parse([]byte("A=1\nB='x\ny'\n\nA=2\n"))
	if want := []Entry{{"A", "2", 5, nil}, {"B", "x\ny", 2, nil}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestRefusalsGiveTheLineAndNoText(t *testing.T) {
	big := "A=" + strings.Repeat("x", 100_000) + "\n"
	for file, want := range map[string]string{
		"A=1\ncanary":                            "line 2: there is no =",
		"export canary":                          "line 1: there is no =",
		"A=AAAA\ncanary==":                       "line 2: this looks like the end of a base64",
		"A=AAAA\ncanaryQ0Zh9=":                   "line 2: this looks like the end of a base64",
		"canary/x=1":                             "line 1: what stands before the = is not a name",
		"1canary=1":                              "line 1: what stands before the = is not a name",
		"=canary":                                "line 1: there is no name",
		"set canary=1":                           "line 1: there is more than one word",
		"canary: a=b":                            "line 1: a colon",
		"[canary]":                               "line 1: a section heading",
		"```canary":                              "line 1: a Markdown code fence",
		"canary\u00a0=1":                         "line 1: a non-breaking space",
		"A=canary\u200b":                         "line 1: a non-breaking space",
		"A=“canary”":                             "line 1: typographic quotes",
		"A=canary \\\n b=c":                      "line 1: the line ends in a backslash",
		"export A=1 canary=2":                    "line 1: there is more than one statement",
		"A=canary; export A":                     "line 1: there is more than one statement",
		"\nA='canary\nB=1":                       "line 2: the quote is never closed",
		`A="canary\"`:                            "line 1: the quote is never closed",
		`A="canary\`:                             "line 1: the quote is never closed",
		"A=\"canary\nB=\"canary\"":               "line 1: the quote runs to line 2",
		`A='it\'s canary'`:                       "line 1: a backslash does not escape",
		`A="x"#canary`:                           "line 1: text follows",
		`A="C:\canary\new"`:                      "line 1: a Windows path",
		"A=\"\n\n${canary}\"":                    "line 3: ${…} names a variable",
		"A=1\nB=${A:-canary}":                    "line 2: ${…} holds something other",
		"A=$HOME/canary":                         "line 1: $HOME is not defined",
		`PATH="canary:${PATH}"`:                  "line 1: $PATH is not defined",
		"A=1\nB=canary\xe9":                      "line 2: the text is not UTF-8",
		"A=1\nB=canary\x00":                      "line 2: a NUL byte",
		"A=canary\rB=1":                          "line 1: a lone carriage return",
		inUTF16("A=canary", binary.LittleEndian): "line 1: a NUL byte",
		big + "B=$A$A":                           "line 2: the variable is longer",
		big + strings.Repeat("B=$A\n", 99):       "line 21: the values expand to more than 2 MiB",
		strings.Repeat(big, 11):                  "line 11: the file passes its limit",
		"A=x\n" + strings.Repeat("A=$A$A\n", 99): "line 18: the variable is longer",
	} {
		entries, err := Parse([]byte(file))
		var e *fault.Error
		if !errors.As(err, &e) || entries != nil || !strings.HasPrefix(e.Message, want) || e.Hint == "" || strings.Contains(e.Error(), "canary") {
			t.Errorf("%.40q: got %v, want %s", file, err, want)
		}
	}
}

func TestTheLimitCountsTheName(t *testing.T) {
	value := "='" + strings.Repeat("x", 131071-len("A=")) + "'"
	if _, err := Parse([]byte("A" + value)); err != nil {
		t.Error(err)
	}
	if _, err := Parse([]byte("AB" + value)); err == nil {
		t.Error("a variable that Linux refuses was accepted")
	}
}

func doubleQuoted(value string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "\r", `\r`).Replace(value) + `"`
}

func values(entries []Entry) map[string]string {
	all := map[string]string{}
	for _, e := range entries {
		all[e.Name] = e.Value
	}
	return all
}

func TestEverySpellingLoadsTheSame(t *testing.T) {
	bare := regexp.MustCompile(`^[\w/é]+$`)
	rapid.Check(t, func(t *rapid.T) {
		pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "spelling") }
		file, want := "", map[string]string{}
		for range rapid.IntRange(0, 6).Draw(t, "lines") {
			name := pick("A", "b", "export", "_x.y-1", "HOME")
			value := rapid.StringOf(rapid.RuneFrom([]rune("Abn/é😀 \t\n\r#=$'\"\\{}`"))).Draw(t, "value")
			spellings := []string{doubleQuoted(value), strings.ReplaceAll(doubleQuoted(value), "\n", `\n`)}
			if !strings.ContainsAny(value, "'\r") {
				spellings = append(spellings, "'"+value+"'")
			}
			if value == "" || bare.MatchString(value) {
				spellings = append(spellings, value)
			}
			file += pick("", "\n", "# it's\n", " \t") + pick("", "export ") + name + pick("=", " = ", "\t=") +
				pick(spellings...) + pick("", " ", ` # "${X}`) + "\n"
			want[name] = value
		}
		file = strings.ReplaceAll(strings.TrimSuffix(file, pick("", "\n")), "\n", pick("\n", "\r\n"))
		file = pick(file, "\ufeff"+file, inUTF16("\ufeff"+file, binary.LittleEndian), inUTF16("\ufeff"+file, binary.BigEndian))
		if got, err := Parse([]byte(file)); err != nil || len(got) != len(want) || !maps.Equal(values(got), want) {
			t.Fatalf("%q: got %+v, %v; want %q", file, got, err, want)
		}
	})
}

var position = regexp.MustCompile(`^line [1-9]\d*: .+ \(hint: .+\)$`)

// checkAnyFile demands an error that quotes nothing, or entries that survive being written out.
func checkAnyFile(t rapid.TB, file string) {
	entries, err := Parse([]byte(file))
	if err != nil {
		if !position.MatchString(err.Error()) || strings.Contains(err.Error(), "canary") {
			t.Fatalf("%q: %v", file, err)
		}
		return
	}
	var again strings.Builder
	for _, e := range entries {
		fmt.Fprintf(&again, "%s=%s\n", e.Name, doubleQuoted(e.Value))
	}
	if got, err := Parse([]byte(again.String())); err != nil || len(got) != len(entries) || !maps.Equal(values(got), values(entries)) {
		t.Fatalf("%q gave %+v, and then %+v, %v", file, entries, got, err)
	}
}

func TestAnyFileLoadsOrGetsItsLine(t *testing.T) {
	pieces := []string{"A=", "canary=", "canary", "export ", "=", " ", "\n", "\r\n", "'", `"`, `\`, "$", "${", "}", "#", "A", "\u00a0"}
	rapid.Check(t, func(t *rapid.T) {
		checkAnyFile(t, "A="+strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), ""))
	})
}

func FuzzParse(f *testing.F) {
	f.Add("export A = 1 # canary\r\nB=\"${A}\\n$A\"\nC='canary\n'")
	f.Add(inUTF16("\ufeffA=😀\ncanary", binary.LittleEndian))
	f.Fuzz(func(t *testing.T, file string) { checkAnyFile(t, file) })
}
