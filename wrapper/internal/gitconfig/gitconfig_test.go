package gitconfig

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

func init() { // defaults; the command line overrides them
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "400")
}

func TestTheLastValueCounts(t *testing.T) {
	file, err := Parse([]byte("\ufeff[Core] hooksPath = a\r\n[core \"x\"]\nhookspath=c\n[CORE]\n\tHOOKSPATH = \" b\"\t\\\r\nc\\t ; why\nbare"))
	if got := file.Get("core.hookspath"); got != " b\tc\t" || err != nil || len(file) != 4 || file[3] != (Entry{Key: "core.bare", Bare: true}) {
		t.Errorf("%q of %+v, %v", got, file, err)
	}
	if got := file.Get("core.missing"); got != "" {
		t.Errorf("%q", got)
	}
}

func TestAnErrorHasTheLineAndNoText(t *testing.T) {
	if file, err := Parse([]byte("[a]\nb=1\nc=\"canary\n")); file != nil || err == nil || err.Error() != "line 3 is not in git's syntax" {
		t.Errorf("%+v, %v", file, err)
	}
}

// anyFile is mostly sound lines, since one fault has git refuse the whole file.
var anyFile = rapid.Custom(func(t *rapid.T) string {
	const (
		head  = `\[[aB1.-]{1,3}\]|\[[aB.]{0,2}[ \t\r]{1,2}"([aB .#\]é\x00]|\\[a"\\]){0,3}"\]`
		value = `([aB=\[é \t\r\x00\v]|\\[ntb"\\]|\\\r?\n|"([a \t#;]|\\[n"]|\\\n){0,3}"){0,6}([#;][a"\\]{0,2})?`
		start = `[ \t\r]?(` + head + `){0,2} ?`
		key   = `[aB][aB1-]{0,2}[ \t]?`
		other = start + `(` + key + `|[#;][a=\\]{0,3})?\r?\n`
		line  = `(` + other + `)?` + start + key + `=` + value + `\r?\n`
	)
	text := rapid.StringMatching(`\x{feff}?(`+line+`){1,3}`).Draw(t, "text")
	if rapid.Bool().Draw(t, "damaged") {
		at := len(text) - rapid.IntRange(0, len(text)).Draw(t, "from the end")
		odd := rapid.SampledFrom([]string{"", `"`, `\`, "[", "]", " ", "\r", "\n", "#", "=", "1", "_", ".", "\f", "\xff", "\ufeff"}).Draw(t, "odd")
		text = text[:at] + odd + rapid.SampledFrom([]string{text[at:], ""}).Draw(t, "rest")
	}
	return text
})

func TestEntriesAreWhatGitLists(t *testing.T) {
	testkit.Need(t, "git")
	dir := t.TempDir()
	list := func(text string) (string, error) {
		if err := os.WriteFile(dir+"/file", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("git", "config", "--file", "file", "--list", "-z")
		cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + dir}
		out, err := cmd.Output()
		return string(out), err
	}
	level := strings.NewReplacer()
	if out, _ := list("[a]b=c\td"); out == "a.b\nc d\x00" { // an older git
		level = strings.NewReplacer("\t", " ", "\r", " ")
	}
	rapid.Check(t, func(t *rapid.T) {
		text := anyFile.Draw(t, "file")
		file, err := Parse([]byte(text))
		got := ""
		for _, e := range file {
			if got += e.Key; !e.Bare {
				got += "\n" + e.Value
			}
			got += "\x00"
		}
		want, refusal := list(text)
		if (err == nil) != (refusal == nil) || err == nil && level.Replace(got) != level.Replace(want) {
			t.Fatalf("got %q, %v\ngit %q, %v", got, err, want, refusal)
		}
		// git reads back what String writes, of entries that have a section and that no NUL cuts short.
		if err == nil && !strings.Contains(text, "\x00") && !slices.ContainsFunc(file, func(e Entry) bool { return !strings.Contains(e.Key, ".") }) {
			if again, err := list(file.String()); err != nil || level.Replace(again) != level.Replace(want) {
				t.Fatalf("%q is read as %q, %v", file.String(), again, err)
			}
		}
	})
}

// A child may have written the file, so no content may end hermex. Nor may one hide what follows it.
func FuzzParse(f *testing.F) {
	f.Add("\ufeff[a.B \"c\\\"\"] d = \"e;\" \\\r\n f\\n # g\nh")
	f.Add("[a \"\\")
	f.Add("a=\\")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := Parse([]byte(text))
		if err != nil || strings.HasSuffix(text, "\r") { // the next line end would make that a CRLF
			return
		}
		longer, err := Parse([]byte(text + "\n\n[z]z=1"))
		if err != nil || !slices.Equal(longer, append(file, Entry{Key: "z.z", Value: "1"})) {
			t.Fatalf("%+v became %+v, %v", file, longer, err)
		}
	})
}
