package gitobject

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "12") } // the command line overrides them

func store(dir string, hashSize int) Store {
	return Store{dir, dir, hashSize, func(file string) *os.File { f, _ := os.Open(file); return f }}
}

func TestLacksAgreesWithGit(t *testing.T) {
	testkit.Need(t, "git")
	testkit.Need(t, "sh")
	root := t.TempDir()
	names := []string{".env", "a/.env", "a/b/.env.test", "a/.env.test", "b/c"}
	rapid.Check(t, func(t *rapid.T) {
		dir, _ := os.MkdirTemp(root, "") //nolint:usetesting // rapid has no TempDir
		size := rapid.SampledFrom([]int{20, 32}).Draw(t, "hash size")
		// With many files the trees become deltas.
		script := "git init -q --object-format=" + map[int]string{20: "sha1", 32: "sha256"}[size] + "; mkdir -p a/b b; for i in $(seq 30); do : >f$i >a/f$i; done\n"
		for i, name := range rapid.SliceOfN(rapid.SampledFrom(names), 0, 5).Draw(t, "commits") {
			script += fmt.Sprintf("if test -e %[1]s; then rm %[1]s; else : >%[1]s; fi; git add -A; git commit -qm %d\n", name, i)
		}
		script += rapid.SampledFrom([]string{":", "git gc -q", "git -c repack.useDeltaBaseOffset=false gc -q"}).Draw(t, "packing") + "\n"
		script += rapid.SampledFrom([]string{":", "git checkout -q HEAD~ || :", "git checkout -q --orphan new"}).Draw(t, "head")
		cmd := exec.Command("sh", "-ec", script+"\ngit ls-tree -r --name-only HEAD || :")
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.org"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range names {
			if got := store(dir+"/.git", size).Lacks(name); got == slices.Contains(strings.Fields(string(out)), name) {
				t.Fatalf("Lacks(%q) = %v after\n%s", name, got, script)
			}
		}
	})
}

func TestADelta(t *testing.T) {
	if got := string(patch([]byte("0123456789"), []byte("\x0a\x05\x91\x07\x03\x02ab"))); got != "789ab" {
		t.Error(got)
	}
}

// No pack may end hermex, hold it up or fill the memory.
func FuzzPack(f *testing.F) {
	f.Add([]byte("\x00\x60\x00"))
	f.Add([]byte("\x0a\x05\x91\x07\x03\x02ab"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := filepath.Join(t.TempDir(), "pack")
		if err := os.WriteFile(file, data, 0o600); err != nil {
			t.Fatal(err)
		}
		s := store(file, 20)
		pack := s.Open(file)
		defer pack.Close()
		s.locate(file, make([]byte, 20))
		if size := max(len(s.unpack(pack, 1, 0)), len(patch([]byte("0123456789"), data))); size > largest {
			t.Errorf("%d bytes", size)
		}
	})
}
