package gitindex

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func hashesAgree(t *testing.T, content []byte) {
	object := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	short, long := sha1.Sum(object), sha256.Sum256(object)
	isBlob := func(content, hash []byte) bool { return IsBlob(bytes.NewReader(content), int64(len(content)), hash) }
	for _, hash := range [][]byte{short[:], long[:]} {
		if !isBlob(content, hash) || isBlob(append(slices.Clip(content), 0), hash) || isBlob(content, hash[1:]) {
			t.Fatalf("%d bytes of content, %d of hash", len(content), len(hash))
		}
	}
}

func TestHashesAtEveryLengthOfPadding(t *testing.T) {
	for size := range 300 {
		hashesAgree(t, bytes.Repeat([]byte{byte(size), 0x80, 0xff}, 100)[:size])
	}
}

func FuzzIsBlob(f *testing.F) {
	f.Add(make([]byte, 10_000))
	f.Fuzz(hashesAgree)
}

func TestEntriesAreWhatGitLists(t *testing.T) {
	testkit.Need(t, "git")
	dir := t.TempDir()
	git := func(format, input string, args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", dir + "/" + format}, args...)...)
		cmd.Env, cmd.Stdin = []string{"GIT_CONFIG_NOSYSTEM=1"}, strings.NewReader(input)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %q: %v\n%s", args, err, out)
		}
		return string(out)
	}
	sizes := map[string]int{"sha1": sha1.Size, "sha256": sha256.Size}
	for format := range sizes {
		git("", "", "init", "--object-format="+format, format)
	}
	// Version 4 needs two bytes to drop 128, and no version can count beyond 4,095.
	anyPath := rapid.OneOf(rapid.StringMatching(`([ab]/){0,3}[fé \n]{1,9}`), rapid.StringMatching(`a/(x{100}/){1,3}f`), rapid.Just(strings.Repeat("long/", 900)+"f"))
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"sha1", "sha256"}).Draw(t, "format")
		index := dir + "/" + format + "/.git/index"
		_ = os.Remove(index)
		names, input := rapid.SliceOfNDistinct(anyPath, 2, 9, rapid.ID).Draw(t, "paths"), ""
		for i, name := range names {
			input += fmt.Sprintf("%o %0*x\t%s\x00", []int{0o100644, 0o100755, Symlink, Submodule}[i%4], 2*sizes[format], i+1, name)
		}
		git(format, input, "update-index", "-z", "--index-info")
		git(format, "", "update-index", "--index-version", rapid.SampledFrom([]string{"2", "4"}).Draw(t, "version"),
			rapid.SampledFrom([]string{"--skip-worktree", "--assume-unchanged"}).Draw(t, "mark"), names[0])
		if rapid.Bool().Draw(t, "split") { // with an entry deleted from the shared file, one replaced and one added
			git(format, "", "-c", "splitIndex.sharedIndexExpire=now", "update-index", "--split-index")
			change := fmt.Sprintf("0 %0*x\t%s\x00100644 %0*x\t%s\x00100644 %0*x\tz\x00", 2*sizes[format], 0, names[1], 2*sizes[format], 99, names[len(names)-1], 2*sizes[format], 98)
			git(format, change, "-c", "splitIndex.maxPercentChange=100", "update-index", "-z", "--index-info")
		}
		read := func(name string) []byte { data, _ := os.ReadFile(dir + "/" + format + "/.git/" + name); return data }
		var list []string
		for e, err := range Entries(read("index"), sizes[format], read) {
			if err != nil || e.Ignored != (string(e.Path) == names[0]) {
				t.Fatalf("%+v, %v", e, err)
			}
			list = append(list, fmt.Sprintf("%o %x 0\t%s", e.Mode, e.Hash, e.Path))
		}
		want := strings.Split(strings.TrimSuffix(git(format, "", "ls-files", "-z", "--stage"), "\x00"), "\x00")
		if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(list)), want) {
			t.Fatalf("got %q, want %q", list, want)
		}
	})
}

// A child can write the index, so no content may end hermex or hold it up.
func FuzzEntries(f *testing.F) {
	entry := strings.Repeat("\x00", 60)
	f.Add([]byte("DIRC\x00\x00\x00\x02\xff\xff\xff\xff" + entry + "\x00\x01a\x00"))
	f.Add([]byte("DIRC\x00\x00\x00\x04\x00\x00\x00\x02" + entry + "\x40\x01\x40\x00\x00a\x00" + entry + "\x00\x01\xff\xff\xff\xff"))
	f.Add([]byte("DIRC\x00\x00\x00\x02\x00\x00\x00\x00link\x00\x00\x00\x28" + strings.Repeat("h", 24) + "\x00\x00\x00\x01" + strings.Repeat("\xff", 12)))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, size := range []int{sha1.Size, sha256.Size} {
			count := 0
			for e, err := range Entries(data, size, func(string) []byte { return data }) {
				if count++; err == nil && (len(e.Hash) != size || len(e.Path) > len(data) || count*(size+42) > 2*len(data)) {
					t.Fatalf("entry %d of %d bytes: %+v", count, len(data), e)
				}
			}
		}
	})
}
