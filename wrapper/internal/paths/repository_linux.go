package paths

import (
	"crypto/sha1"
	"crypto/sha256"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/gitconfig"
)

// A repository is a git work tree.
type repository struct {
	top    string
	folder string // its own git folder, with the index
	common string // the one with the objects, the hooks and the configuration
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

func (s *survey) pointer(file, prefix string) target {
	if named := pointee(file, prefix); named != "" {
		return s.resolve(named)
	}
	return target{}
}

// repositoryOf returns the work tree that a folder is in, or nil.
func (s *survey) repositoryOf(folder string) *repository {
	if r, known := s.repositories[folder]; known {
		return r
	}
	var r *repository
	git := s.resolve(join(folder, ".git"))
	if git.kind == unix.S_IFREG {
		git = s.pointer(git.real, "gitdir: ")
	}
	switch {
	case git.isFolder():
		r = &repository{top: folder, folder: git.real, common: git.real}
		if worktrees := parent(git.real); path.Base(worktrees) == "worktrees" {
			r.common = parent(worktrees)
		}
	case folder != "/":
		r = s.repositoryOf(parent(folder))
	}
	s.repositories[folder] = r
	return r
}

// hashSize goes by the repository's format, for which git follows no include.
func (s *survey) hashSize(r *repository) int {
	config, _ := gitconfig.Parse(readRegular(s.resolve(join(r.common, "config")).real, largestRead)) // with a damaged one, git stages nothing
	version, _ := strconv.ParseInt(config.Get("core.repositoryformatversion"), 0, 0)
	if version > 0 && config.Get("extensions.objectformat") == "sha256" {
		return sha256.Size
	}
	return sha1.Size
}

// ownsFolder reports whether the git folder is this work tree's. A child can write a .git that
// points anywhere, so there has to be a sign of it in a place that the child does not choose.
func (s *survey) ownsFolder(r *repository) bool {
	dotGit := join(r.top, ".git")
	if r.common != r.folder {
		return !Within(r.folder, s.Workspace) && s.pointer(join(r.folder, "gitdir"), "").real == dotGit
	}
	if r.top != "/" {
		if outer := s.repositoryOf(parent(r.top)); outer != nil && !s.holdsHome(outer.top) && Within(r.folder, join(outer.folder, "modules")) {
			return true // a submodule
		}
	}
	return r.folder == dotGit
}

// openGitFolder lets git work where the workspace is a worktree, a submodule or a folder inside a
// repository. Since git can then commit from the whole work tree and from the main one, it has those searched too.
func (s *survey) openGitFolder() {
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
func (s *survey) closeGitFolder() (closed bool) {
	before := len(s.matches)
	if s.stateAt(s.Workspace) != Writable {
		s.matches = slices.DeleteFunc(s.matches, func(m match) bool { return m.yields })
	}
	return len(s.matches) < before
}
