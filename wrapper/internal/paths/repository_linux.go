package paths

import (
	"crypto/sha1"
	"crypto/sha256"
	"io"
	"iter"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/gitconfig"
	"github.com/hermex-dev/hermex/wrapper/internal/gitindex"
)

// A repository is a git work tree.
type repository struct {
	top    string
	folder string // its own git folder, with the index
	common string // the one with the objects, the hooks and the configuration
}

// entries yields what its index has.
func (r *repository) entries(files resolver) iter.Seq2[gitindex.Entry, error] {
	read := func(name string) []byte { return readRegular(join(r.folder, name), largestRead) }
	data := read("index")
	if data == nil {
		return func(func(gitindex.Entry, error) bool) {}
	}
	// git follows no include for the format. With a damaged configuration, it stages nothing.
	config, _ := gitconfig.Parse(readRegular(files.resolve(join(r.common, "config")).real, largestRead))
	if version, _ := strconv.ParseInt(config.Get("core.repositoryformatversion"), 0, 0); version > 0 && config.Get("extensions.objectformat") == "sha256" {
		return gitindex.Entries(data, sha256.Size, read)
	}
	return gitindex.Entries(data, sha1.Size, read)
}

// openRegular follows no link, and waits for no pipe. It returns nil for any other file, or a larger one.
func openRegular(file string, limit int64) (f *os.File, size int64) {
	f, err := os.OpenFile(file, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0
	}
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		f.Close()
		return nil, 0
	}
	return f, info.Size()
}

// readRegular returns nil for what it cannot read whole.
func readRegular(file string, limit int64) []byte {
	f, size := openRegular(file, limit)
	if f == nil {
		return nil
	}
	defer f.Close()
	data := make([]byte, size)
	if _, err := io.ReadFull(f, data); err != nil {
		return nil
	}
	return data
}

// pointee reads a file in which git names a path. It returns "" for any other.
func pointee(file, prefix string) string {
	text, found := strings.CutPrefix(strings.TrimRight(string(readRegular(file, unix.PathMax)), "\r\n"), prefix)
	if !found || text == "" {
		return ""
	}
	return from(parent(file), text)
}

// openGitFolder lets git work where the workspace is a worktree, a submodule or a folder inside a
// repository. Since git can then commit from the whole work tree and from the main one, it has those searched too.
func openGitFolder(s *stateMap) {
	r := s.repositoryOf(s.Workspace)
	if r == nil || s.holdsHome(r.top) || r.common == join(s.Workspace, ".git") {
		return
	}
	s.searched = []string{r.top}
	if !Within(r.common, s.Workspace) && s.ownsFolder(r) && s.resolve(join(r.common, "objects")).isFolder() {
		s.add(&rule{Rule: Rule{Pattern: r.common, BuiltIn: true}, yields: true, about: "the workspace's git folder"}, r.common)
		if main := parent(r.common); path.Base(r.common) == ".git" && !s.holdsHome(main) && !Within(main, r.top) {
			s.searched = append(slices.DeleteFunc(s.searched, func(top string) bool { return Within(top, main) }), main)
		}
	}
}

// closeGitFolder takes back what openGitFolder gave, if the workspace itself cannot be written.
func closeGitFolder(s *stateMap) (closed bool) {
	before := len(s.matches)
	if s.stateAt(s.Workspace) != Writable {
		s.matches = slices.DeleteFunc(s.matches, func(m match) bool { return m.yields })
	}
	return len(s.matches) < before
}
