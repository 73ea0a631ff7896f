package paths

import (
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// A madeUpTree has each file's content by its path. A path that ends in / is a folder, and a
// content that starts with -> is a link.
type madeUpTree map[string]string

func (tree madeUpTree) plant(t *testing.T) (root string) {
	root = Real(t.TempDir())
	for name, content := range tree {
		file := root + "/" + name
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil && !strings.HasSuffix(name, "/") {
			err = os.WriteFile(file, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

var opWords = map[mounts.Op]string{
	mounts.Keep: "keep", mounts.Pin: "pin", mounts.Attach: "attach", mounts.Freeze: "freeze",
	mounts.ReadOnly: "read-only", mounts.Hide: "hide", mounts.Hollow: "hollow", mounts.Folder: "folder",
	mounts.File: "file", mounts.Link: "link", mounts.Replace: "replace", mounts.Mask: "mask",
}

// A layoutCase has its workspace in work, and its home in home. @ stands for the tree's root.
type layoutCase struct {
	tree                     madeUpTree
	hide, readOnly, writable []string
	want                     []string
}

func (c layoutCase) check(t *testing.T) {
	root := c.tree.plant(t)
	site := Site{Workspace: root + "/work", Homes: []string{root + "/home"}}
	for state, patterns := range [][]string{Writable: c.writable, ReadOnly: c.readOnly, Hidden: c.hide} {
		for _, pattern := range patterns {
			site.Rules = append(site.Rules, Rule{Pattern: strings.Replace(pattern, "@", root, 1), State: State(state)})
		}
	}
	view, err := Survey(site)
	if err != nil {
		t.Fatal(err)
	}
	// What can be renamed above the tree depends on the user and on TMPDIR, so here nothing can.
	for folder := root; folder != "/"; {
		folder = parent(folder)
		view.(*survey).changeable[folder] = false
	}
	var steps mounts.View
	view.LayOut(&steps)
	var got []string
	for i := range steps.Len() {
		s := steps.Step(i)
		line := opWords[s.Op] + " " + strings.Replace(s.Path, root, "@", 1)
		if s.Text != "" {
			line += " = " + s.Text
		}
		got = append(got, line)
	}
	if !slices.Equal(got, c.want) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(c.want, "\n"))
	}
}

func checkLayouts(t *testing.T, cases map[string]layoutCase) {
	for name, c := range cases {
		t.Run(name, c.check)
	}
}

func TestEachStateHasItsMount(t *testing.T) {
	tree := madeUpTree{"dir/file": "canary", "file": "canary", "work/": ""}
	checkLayouts(t, map[string]layoutCase{
		"no rule":            {tree: tree},
		"a missing path":     {tree: tree, hide: []string{"@/dir/none"}, readOnly: []string{"@/none"}},
		"writable already":   {tree: tree, writable: []string{"@/dir/file"}},
		"a hidden folder":    {tree: tree, hide: []string{"@/dir"}, want: []string{"hide @/dir"}},
		"a hidden file":      {tree: tree, hide: []string{"@/file"}, want: []string{"replace @/file"}},
		"a read-only folder": {tree: tree, readOnly: []string{"@/dir"}, want: []string{"read-only @/dir"}},
		"a read-only file":   {tree: tree, readOnly: []string{"@/file"}, want: []string{"read-only @/file"}},
		"a read-only root":   {tree: tree, readOnly: []string{"/"}, want: []string{"freeze /"}},
		"hidden twice over":  {tree: tree, hide: []string{"@/dir/file", "@/dir"}, want: []string{"hide @/dir"}},
		"two rules for a path": {
			tree: tree, hide: []string{"@/dir"}, writable: []string{"@/dir"},
			want: []string{"hide @/dir"},
		},
	})
}

func TestOneStateInsideAnother(t *testing.T) {
	tree := madeUpTree{"a/b/c/key": "canary", "a/b/file": "", "a/other": "canary", "a-z": ""}
	checkLayouts(t, map[string]layoutCase{
		"writable inside hidden": {
			tree: tree, hide: []string{"@/a"}, writable: []string{"@/a/b/c", "@/a/b/file"},
			want: []string{
				"keep @/a/b/c", "keep @/a/b/file",
				"hollow @/a", "folder @/a/b", "folder @/a/b/c", "file @/a/b/file", "freeze @/a",
				"attach @/a/b/c", "attach @/a/b/file",
			},
		},
		"read-only inside hidden": {
			tree: tree, hide: []string{"@/a"}, readOnly: []string{"@/a/b"},
			want: []string{"keep @/a/b", "hollow @/a", "folder @/a/b", "freeze @/a", "attach @/a/b", "freeze @/a/b"},
		},
		"writable inside read-only": {
			tree: tree, readOnly: []string{"@/a"}, writable: []string{"@/a/b/c"},
			want: []string{"keep @/a/b/c", "read-only @/a", "attach @/a/b/c"},
		},
		"writable inside a read-only root": {
			tree: tree, readOnly: []string{"/"}, writable: []string{"@/a"},
			want: []string{"keep @/a", "freeze /", "attach @/a"},
		},
		"hidden inside read-only, which needs no pin": {
			tree: tree, readOnly: []string{"@/a-z", "@/a"}, hide: []string{"@/a/b/c"},
			want: []string{"read-only @/a", "hide @/a/b/c", "read-only @/a-z"},
		},
		"hidden inside writable inside hidden": {
			tree: tree, hide: []string{"@/a", "@/a/b/c"}, writable: []string{"@/a/b"},
			want: []string{"keep @/a/b", "hollow @/a", "folder @/a/b", "freeze @/a", "attach @/a/b", "hide @/a/b/c"},
		},
	})
}

func TestWhatCouldBeRenamedIsPinnedUnderACopy(t *testing.T) {
	tree := madeUpTree{"a/b/c/key": "canary", "a/d/key": "canary", "work/": ""}
	checkLayouts(t, map[string]layoutCase{
		"each folder above, once": {
			tree: tree, hide: []string{"@/a/b/c/key"}, readOnly: []string{"@/a/d/key"},
			want: []string{
				"keep @", "pin @/a", "pin @/a/b", "pin @/a/b/c", "pin @/a/d",
				"attach @", "replace @/a/b/c/key", "read-only @/a/d/key",
			},
		},
		"under the copy that a writable folder has anyway": {
			tree: tree, readOnly: []string{"@/a"}, writable: []string{"@/a/b"}, hide: []string{"@/a/b/c/key"},
			want: []string{"keep @/a/b", "pin @/a/b/c", "read-only @/a", "attach @/a/b", "replace @/a/b/c/key"},
		},
		"the workspace, if a rule starts there": {
			tree: tree, hide: []string{"none"},
			want: []string{"keep @", "pin @/work", "attach @"},
		},
	})
}

func TestLinksInALayout(t *testing.T) {
	checkLayouts(t, map[string]layoutCase{
		"the target is hidden, and the link pinned": {
			tree: madeUpTree{"keys/": "", "a/link": "-> ../keys"}, hide: []string{"@/a/link"},
			want: []string{"keep @", "pin @/a", "pin @/a/link", "attach @", "hide @/keys"},
		},
		"the link to the home is pinned": {
			tree: madeUpTree{"real/": "", "home": "-> real"}, hide: []string{"~/none"},
			want: []string{"keep @", "pin @/home", "attach @"},
		},
		"one that leads nowhere gets no mount": {
			tree: madeUpTree{"link": "-> none"}, hide: []string{"@/link"},
		},
		"one in a hidden folder is made again for a rule": {
			tree: madeUpTree{"a/real/": "", "a/link": "-> real", "a/unnamed": "-> real"},
			hide: []string{"@/a"}, writable: []string{"@/a/link"},
			want: []string{
				"keep @/a/real", "hollow @/a", "folder @/a/real", "link @/a/link = real", "freeze @/a", "attach @/a/real",
			},
		},
		"one that a child could have made shows nothing": {
			tree: madeUpTree{"a/keys/": "", "link": "-> a/keys"}, hide: []string{"@/a"}, writable: []string{"@/link"},
			want: []string{"hide @/a"},
		},
	})
}

// inWork puts steps after those that pin the workspace.
func inWork(steps ...string) []string {
	return append([]string{"keep @", "pin @/work", "attach @"}, steps...)
}

func TestGitIsToldOfHiddenFiles(t *testing.T) {
	const (
		heading  = "\n# hermex hides these, and keeps this folder read-only meanwhile.\n"
		encoding = " working-tree-encoding=hidden-by-hermex -diff\n"
		comment  = " = # hermex hides this file.\n"
	)
	env, masked := []string{".env"}, inWork("mask @/work/.env")
	checkLayouts(t, map[string]layoutCase{
		"in a copy of info": {
			tree: madeUpTree{
				"work/.env": "canary", "work/a [b]": "canary", "work/keys/": "",
				"work/.git/info/exclude": "*.o", "work/.git/info/other": "kept", "work/.git/info/refs": "left out",
			},
			hide: []string{".env", "a [b]", "keys"},
			want: inWork(
				"replace @/work/.env"+comment, "replace @/work/a [b]"+comment, "hide @/work/keys",
				"hollow @/work/.git/info",
				"file @/work/.git/info/attributes = "+heading+"/.env"+encoding+`/a?\[b]`+encoding,
				"file @/work/.git/info/exclude = *.o"+heading+"/.env\n"+`/a?\[b]`+"\n",
				"file @/work/.git/info/other = kept",
				"freeze @/work/.git/info",
			),
		},
		"not of a folder": {
			tree: madeUpTree{"work/keys/": "", "work/.git/info/": ""}, hide: []string{"keys"},
			want: inWork("hide @/work/keys"),
		},
		"not without a repository": {tree: madeUpTree{"work/.env": "canary"}, hide: env, want: masked},
		"not without info":         {tree: madeUpTree{"work/.env": "canary", "work/.git/": ""}, hide: env, want: masked},
		"not if info is a link": {
			tree: madeUpTree{"work/.env": "canary", "work/.git/info": "-> ../../a", "a/": ""}, hide: env, want: masked,
		},
		"not if info holds a link": {
			tree: madeUpTree{"work/.env": "canary", "work/.git/info/exclude": "-> ../../.env"}, hide: env, want: masked,
		},
		"not if info holds a NUL": {
			tree: madeUpTree{"work/.env": "canary", "work/.git/info/exclude": "\x00"}, hide: env, want: masked,
		},
		"not if the copy would show a hidden file": {
			tree: madeUpTree{"work/.git/info/key": "canary"}, hide: []string{".git/info/key"},
			want: []string{
				"keep @", "pin @/work", "pin @/work/.git", "pin @/work/.git/info", "attach @", "mask @/work/.git/info/key",
			},
		},
	})
}

// indexOf is a git index of version 2, for pairs of a name and a content.
func indexOf(files ...[2]string) string {
	index := binary.BigEndian.AppendUint32([]byte("DIRC\x00\x00\x00\x02"), uint32(len(files)))
	for _, file := range files {
		entry := make([]byte, 40)
		binary.BigEndian.PutUint32(entry[24:], 0o100644)
		hash := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(file[1]), file[1]))
		entry = binary.BigEndian.AppendUint16(append(entry, hash[:]...), uint16(len(file[0])))
		entry = append(entry, file[0]...)
		index = slices.Concat(index, entry, make([]byte, 8-len(entry)%8))
	}
	return string(index) + strings.Repeat("\x00", sha1.Size)
}

func TestWhatGitTracksInAHiddenFolderStaysInPlace(t *testing.T) {
	layoutCase{
		tree: madeUpTree{
			"work/keys/changed": "canary", "work/keys/same": "public", "work/keys/untracked": "canary",
			"work/.git/index": indexOf([2]string{"keys/changed", "old"}, [2]string{"keys/same", "public"}),
		},
		hide: []string{"keys"},
		want: []string{
			"keep @", "keep @/work/keys/same", "pin @/work", "attach @",
			"hollow @/work/keys", "file @/work/keys/same", "file @/work/keys/changed", "freeze @/work/keys",
			"attach @/work/keys/same", "freeze @/work/keys/same", "mask @/work/keys/changed",
		},
	}.check(t)
}
