package profile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

func writeFiles(t interface{ Fatal(...any) }, dir string, files map[string]string) {
	for name, text := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

// TestAnyGraphOfIncludes compares the loader with a walk of the graph, and then changes one file of a trusted project.
func TestAnyGraphOfIncludes(t *testing.T) {
	dir := t.TempDir()
	names := []string{"hermex.toml", "a.toml", "b.toml", "sub/c.toml", "sub/d.toml"}
	loader := Loader{Workspace: dir, Environ: []string{"HOME=" + dir}}
	rapid.Check(t, func(t *rapid.T) {
		files, edges := map[string]string{}, make([][]int, len(names))
		for i, name := range names {
			var entries []string
			for _, j := range rapid.SliceOfN(rapid.IntRange(0, len(names)-1), 0, 3).Draw(t, name) {
				if j <= i && rapid.IntRange(0, 9).Draw(t, "back") < 9 {
					continue
				}
				relative, _ := filepath.Rel(filepath.Dir(name), names[j])
				spelling := rapid.SampledFrom([]string{relative, "./" + relative, "~/" + names[j], filepath.Join(dir, names[j])}).Draw(t, "spelling")
				edges[i], entries = append(edges[i], j), append(entries, "'"+spelling+"'")
			}
			files[name] = fmt.Sprintf("include = [%s]\nrequire = ['r%d']\n[profiles.p%[2]d]\n", strings.Join(entries, ", "), i)
		}
		writeFiles(t, dir, files)

		var read []string
		var walk func(i int, trail []int) (acyclic bool)
		walk = func(i int, trail []int) bool {
			if slices.Contains(trail, i) || slices.ContainsFunc(edges[i], func(j int) bool { return !walk(j, append(trail, i)) }) {
				return false
			}
			read = unique(append(read, fmt.Sprint("r", i)))
			return true
		}
		m, err := loader.Load(filepath.Join(dir, names[0]))
		if !walk(0, nil) {
			if err == nil || !strings.Contains(err.Error(), "line 1: include: the files form a cycle") {
				t.Fatalf("a cycle gave %v", err)
			}
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		if p, _ := m.Resolve(nil, nil); !slices.Equal(p.Require, read) || len(m.Names()) != len(read) || len(m.Files()) != len(read) {
			t.Fatalf("got %q from %q, want %q", p.Require, m.Files(), read)
		}

		project, err := loader.Project()
		if err != nil || project.Trust() != nil {
			t.Fatal(err)
		}
		i := rapid.IntRange(0, len(names)-1).Draw(t, "changed")
		writeFiles(t, dir, map[string]string{names[i]: files[names[i]] + " "})
		if _, err := loader.Find(nil, []string{"p0"}); (err != nil) != slices.Contains(read, fmt.Sprint("r", i)) {
			t.Fatalf("a change of %s gave %v", names[i], err)
		}
	})
}

func TestErrorsOfIncludes(t *testing.T) {
	const both = "include = ['a.toml', 'b.toml']\n"
	many := map[string]string{"m.toml": "include = ['0']"}
	large := map[string]string{"m.toml": "include = ['0', '1', '2', '3']"}
	for i := range maxFiles {
		many[fmt.Sprint(i)], large[fmt.Sprint(i%4)] = fmt.Sprintf("include = ['%d']", i+1), strings.Repeat("\n", maxSize)
	}
	for want, files := range map[string]map[string]string{
		"m.toml: line 2: include: cannot read ":           {"m.toml": "\ninclude = ['*.toml']"},
		"m.toml: line 1: include: must be a list":         {"m.toml": "include = 'a.toml'"},
		"m.toml: line 1: include: holds a character":      {"m.toml": `include = ["\u001b[2J"]`},
		"sub is not a regular file":                       {"m.toml": "include = ['sub']", "sub/a": ""},
		"line 2: profiles.x.include: this key belongs":    {"m.toml": "[profiles.x]\ninclude = []"},
		"a.toml: line 1, column":                          {"m.toml": both, "a.toml": "="},
		"a.toml: line 1: command: an included file":       {"m.toml": both, "a.toml": "command = ['env']"},
		"b.toml: line 2: profiles.x: it is defined in ":   {"m.toml": both, "a.toml": "[profiles.x]", "b.toml": "\n[profiles.x.set]"},
		"b.toml: line 2: services.x: it is declared in ":  {"m.toml": both, "a.toml": "services.x = 'tz'", "b.toml": "\nservices.'x.service' = 'tz'"},
		"b.toml: line 2: profiles.y.use: unknown profile": {"m.toml": both, "a.toml": "profiles.z.use = ['y']", "b.toml": "\nprofiles.y.use = ['no']"},
		"a.toml: line 1: services.x: unknown profile":     {"m.toml": both, "a.toml": "services.x = 'no'", "b.toml": ""},
		"a.toml: line 1: profiles.x.env_file: is not an":  {"m.toml": both, "a.toml": "profiles.x.env_file = ['.env']"},
		"62: line 1: include: a manifest has at most 64":  many,
		"m.toml: line 1: include: a manifest has at most": large,
	} {
		dir := t.TempDir()
		writeFiles(t, dir, files)
		if _, err := Load(filepath.Join(dir, "m.toml")); err == nil || !strings.Contains(err.Error(), want) || fault.From(err).Hint == "" {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := Parse("m.toml", []byte(both)); err == nil || !strings.Contains(err.Error(), "from memory") {
		t.Errorf("Parse gave %v", err)
	}
}

func TestTrustIsInTheBytesThatWereShown(t *testing.T) {
	dir := t.TempDir()
	loader := Loader{Workspace: dir, Environ: []string{"XDG_STATE_HOME=" + dir}}
	writeFiles(t, dir, map[string]string{"hermex.toml": "[profiles.default]"})
	shown, _ := loader.Project()
	writeFiles(t, dir, map[string]string{"hermex.toml": "[profiles.default]\nuse = ['inherit']"})
	if err := shown.Trust(); err != nil {
		t.Fatal(err)
	}
	if _, err := loader.Find(nil, []string{"default"}); err == nil {
		t.Error("a change before the answer is trusted")
	}
	writeFiles(t, dir, map[string]string{"hermex.toml": "[profiles.default]"})
	m, err := loader.Find(nil, []string{"default"})
	if err != nil {
		t.Fatal(err)
	}
	if p, _ := m.Resolve(nil, nil); p.Name != "strict" {
		t.Error("the project has supplied a default")
	}
}
