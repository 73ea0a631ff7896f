package adopt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper"
)

func TestAKeyFileGivesItsValueExactly(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	w, err := wrapper.Open(wrapper.Options{Keys: map[string]any{"secrets": map[string]any{"KEY": map[string]any{"file": file}}}})
	self, missing := os.Executable()
	if err != nil || missing != nil {
		t.Fatal(err, missing)
	}
	ctx := t.Context()
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringOfN(rapid.RuneFrom([]rune("a \r\n\uFEFFé")), 1, 5, -1).Draw(t, "value")
		if err := writeFile(file, asKeyFile(value)); err != nil {
			t.Fatal(err)
		}
		cmd := w.Command(ctx, self)
		if !strings.Contains(strings.Join(cmd.Env, "\x00")+"\x00", "KEY="+value+"\x00") || fromKeyFile(asKeyFile(value)) != value {
			t.Fatalf("the child would get another value: %v", cmd.Err)
		}
	})
}

func TestEachNameHasAFileOfItsOwn(t *testing.T) {
	s := &store{home: t.TempDir(), id: "id"}
	seen := map[string]bool{}
	for _, name := range []string{"KEY", "key", "Key", "../KEY", "a/b", "a.b", "..", strings.Repeat("K", 300), strings.Repeat("K", 301)} {
		path := s.key("p", name)
		if seen[strings.ToLower(path)] || filepath.Dir(path) != filepath.Join(s.dir(), "keys", "p") || len(filepath.Base(path)) > 255 {
			t.Errorf("%s: %s", name, path)
		}
		seen[strings.ToLower(path)] = true
	}
}

func TestAWriteThatFailsIsTakenBack(t *testing.T) {
	dir := t.TempDir()
	old, config := filepath.Join(dir, "old"), filepath.Join(dir, "config")
	if err := apply([]change{{Path: old, After: []byte("old")}, {Path: config, After: []byte("the client's newer text")}}); err != nil {
		t.Fatal(err)
	}
	err := apply([]change{
		{Path: filepath.Join(dir, "new"), After: []byte("new")},
		{Path: old, Before: []byte("old"), After: []byte("replaced")},
		{Path: config, Before: []byte("what was read"), After: []byte("adopted")},
	})
	left, _ := os.ReadDir(dir)
	first, _ := os.ReadFile(old)
	second, _ := os.ReadFile(config)
	if err == nil || len(left) != 2 || string(first) != "old" || string(second) != "the client's newer text" {
		t.Errorf("%v: %v, %s, %s", err, left, first, second)
	}
}

func TestTwoRunsAreKeptApart(t *testing.T) {
	s := &store{home: t.TempDir(), id: "id"}
	for range 2 {
		unlock, err := lock(s.dir())
		if err != nil {
			t.Fatal(err)
		}
		if _, err := lock(s.dir()); err == nil {
			t.Error("a second run got the lock")
		}
		unlock()
	}
}
