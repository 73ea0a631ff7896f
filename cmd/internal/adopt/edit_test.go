package adopt

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

// edit makes each kind of change to each server that it can read, and with back takes them back.
func edit(text []byte, back bool) ([]byte, error) {
	d, err := parse(text)
	if err != nil {
		return nil, err
	}
	for _, e := range d.entries {
		s, err := readServer(e, "/manifest")
		switch {
		case err != nil:
			return nil, err
		case s == nil:
		case back:
			s.unwrap()
			removeMember(s.variables(), "ADDED")
		default:
			s.wrap("/hermex", "/manifest", "p")
			s.addFlag("--writable", "${x}")
			s.setVariable("ADDED", "\"\n")
			for _, v := range s.env {
				if strings.HasPrefix(v.name, "KEY") {
					removeMember(s.variables(), v.name)
				}
			}
		}
	}
	return d.bytes(), nil
}

type plainServer struct {
	Command string
	Args    []string
	Env     map[string]string
}

func meaning(t *rapid.T, text []byte) plainServer {
	var config struct{ Servers struct{ S plainServer } }
	standard, err := hujson.Standardize(slices.Clone(text))
	if err != nil || json.Unmarshal(standard, &config) != nil {
		t.Fatalf("%v: %s", err, text)
	}
	return config.Servers.S
}

var comment = regexp.MustCompile(`c\d+`)

func TestEditsKeepEveryCommentAndTheMeaning(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		comments := 0
		gap := func() string {
			comments++
			form := rapid.SampledFrom([]string{"", "", " ", "\n  ", "\r\n\t", "/* # */", " // #\n", "// #\r\n  ", "\n/* #\n*/ ", " /* // # */\n"}).Draw(t, "gap")
			return strings.ReplaceAll(form, "#", fmt.Sprint("c", comments))
		}
		list := func(open string, items []string, closing string) string {
			for i, item := range items {
				if open += gap() + item + gap(); i < len(items)-1 || rapid.Bool().Draw(t, "comma") {
					open += ","
				}
			}
			return open + gap() + closing
		}
		pair := func(name, value string) string { return `"` + name + `"` + gap() + ":" + gap() + value }

		want := plainServer{Command: "x", Args: []string{}, Env: map[string]string{}}
		members := []string{pair("command", `"x"`)}
		if rapid.Bool().Draw(t, "args") {
			n := rapid.IntRange(0, 2).Draw(t, "n")
			want.Args, members = slices.Repeat([]string{"a"}, n), append(members, pair("args", list("[", slices.Repeat([]string{`"a"`}, n), "]")))
		}
		if rapid.Bool().Draw(t, "env") {
			var variables []string
			for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"A", "B", "KEY1", "KEY2"}), rapid.ID).Draw(t, "names") {
				if variables = append(variables, pair(name, `"v"`)); len(name) == 1 {
					want.Env[name] = "v"
				}
			}
			members = append(members, pair("env", list("{", variables, "}")))
		}
		head, tail := gap()+`{"other":[1,  2],"servers":{"s":`, "}}"+gap()
		text := []byte(head + list("{", rapid.Permutation(members).Draw(t, "order"), "}") + tail)

		wrapped := plainServer{"/hermex", append(strings.Fields("run -m /manifest -p p --writable ${x} -- x"), want.Args...), map[string]string{"ADDED": "\"\n"}}
		for name, value := range want.Env {
			wrapped.Env[name] = value
		}
		before := text
		for _, want := range []plainServer{wrapped, want} {
			var err error
			if text, err = edit(text, want.Command == "x"); err != nil {
				t.Fatal(err)
			}
			kept := slices.Equal(comment.FindAllString(string(text), -1), comment.FindAllString(string(before), -1))
			if !reflect.DeepEqual(meaning(t, text), want) || !kept || !strings.HasPrefix(string(text), head) || !strings.HasSuffix(string(text), tail) {
				t.Fatalf("%s\nbecame\n%s", before, text)
			}
		}
	})
}

const laidOut = `{"servers": {"s": {
	"command": "x", // why
	"args": [
		"a"
	],
	"env": {
		"KEY": "k",
		"A": "v"
	}
}}}`

func TestWhatIsAddedIsLaidOutLikeItsNeighbours(t *testing.T) {
	want := strings.NewReplacer(
		`"x"`, `"/hermex"`,
		`"a"`, `"`+strings.ReplaceAll("run -m /manifest -p p --writable ${x} -- x a", " ", "\",\n\t\t\"")+`"`,
		`"KEY": "k"`, `"A": "v"`, `"A": "v"`, `"ADDED": "\"\n"`,
	).Replace(laidOut)
	for _, end := range []string{"\n", "\r\n"} {
		if got, err := edit([]byte(strings.ReplaceAll(laidOut, "\n", end)), false); string(got) != strings.ReplaceAll(want, "\n", end) {
			t.Errorf("%v: %s", err, got)
		}
	}
}

// Whatever is accepted is written back unchanged, and can be read again after it has been edited.
func FuzzConfiguration(f *testing.F) {
	f.Add([]byte(laidOut))
	f.Add([]byte("\uFEFF" + `{"projects":{"/p":{"mcpServers":{"a":{"command":"x","args":null,"env":{"KEY":1,/**/},},"b":{"url":""}}}}} // end`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if d, err := parse(text); err == nil && !slices.Equal(d.bytes(), text) {
			t.Fatalf("it became %q", d.bytes())
		}
		if edited, err := edit(text, false); err == nil {
			if _, err := edit(edited, true); err != nil {
				t.Fatalf("%v: %q", err, edited)
			}
		}
	})
}
