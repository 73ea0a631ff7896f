package main

import (
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

const (
	inner = `
type Part struct{ Size int }
type Thing struct { Part; Name string; Hidden *Nameless; private int }
type Nameless struct{ Depth int }
func (Thing) Value(words ...string) (n int) { return }
func (*Thing) Pointer() {}
type Handle struct{ private int }
func (*Handle) Inner() {}
`
	rest = `
type Wrapper struct{ secret int }
func (*Wrapper) Run(Thing) {}
type Runner interface{ Start() }
const Limit = 1
var Err error
`
	head    = "package p\nimport \"example.org/m/internal/inner\"\n"
	aliases = head + "type Thing = inner.Thing\ntype Part = inner.Part\n" + rest
)

// module writes a public package p, and an internal one.
func module(t *testing.T, public, internal string) string {
	dir := t.TempDir()
	err := os.CopyFS(dir, fstest.MapFS{
		"go.mod":                  {Data: []byte("module example.org/m\ngo 1.25\n")},
		"p/p.go":                  {Data: []byte(public)},
		"internal/inner/inner.go": {Data: []byte("package inner" + internal)},
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// TestChanges tries each on a release that has the aliases, and on one that defines the types itself.
func TestChanges(t *testing.T) {
	own := head + strings.NewReplacer("*Nameless", "*inner.Nameless", "type Nameless", "type unused", "Handle", "handle").Replace(inner) + rest
	var releases []*api
	for _, public := range []string{aliases, own} {
		release, err := load(module(t, public, inner), nil)
		if err != nil {
			t.Fatal(err)
		}
		releases = append(releases, release)
	}
	for _, c := range []struct{ old, replacement, lost string }{
		{"Name string;", "Name string; More int;", ""},
		{"words ...string) (n int)", "list ...string) (count int)", ""},
		{"Wrapper struct{ secret int }", "Wrapper inner.Handle", ""},
		{"const Limit", "type Another = Thing\nconst Limit", ""},
		{"Name string;", "", "field p.Thing.Name string"},
		{"Name string;", "Name []byte;", "field p.Thing.Name string"},
		{"Thing struct { Part;", "Thing struct { Part Part;", "field p.Thing.Size int"},
		{"Size int }\ntype Thing struct { Part; Name string;", "Size int; Name string }\ntype Thing struct { Part;", "field p.Thing.Name is not promoted"},
		{"Depth int", "", "field internal/inner.Nameless.Depth int"},
		{"*Nameless; private int", "*Nameless; private []int", "type p.Thing is comparable"},
		{"Pointer()", "pointer()", "method (*p.Thing).Pointer func() ()"},
		{"(Thing) Value", "(*Thing) Value", "method p.Thing.Value func([]string...) (int)"},
		{"...string", "[]string", "method p.Thing.Value func([]string...) (int)"},
		{"Run(Thing)", "Run(Part)", "method (*p.Wrapper).Run func(p.Thing) ()"},
		{"Start()", "Start(); Stop()", "type p.Runner interface{Start func() ()}"},
		{"Limit = 1", "Limit = 2", "const p.Limit untyped int = 1"},
		{"var Err error", "", "var p.Err error"},
	} {
		edit := strings.NewReplacer(c.old, c.replacement).Replace
		if edit(aliases+inner) == aliases+inner {
			t.Fatalf("%q is in neither package", c.old)
		}
		dir := module(t, edit(aliases), edit(inner))
		for _, release := range releases {
			lost, err := lostSince(release, dir)
			if err != nil || c.lost == "" && len(lost) > 0 || c.lost != "" && !slices.Contains(lost, c.lost) {
				t.Errorf("%q to %q loses %q, want %q; %v", c.old, c.replacement, lost, c.lost, err)
			}
		}
	}
}
