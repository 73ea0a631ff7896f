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

// pointer reads a file in which git names a path.
func (s *survey) pointer(file, prefix string) target {
	text, found := strings.CutPrefix(strings.TrimRight(string(readRegular(file, unix.PathMax)), "\r\n"), prefix)
	if !found || text == "" {
		return target{}
	}
	if !path.IsAbs(text) {
		text = join(parent(file), text)
	}
	return s.resolve(text)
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

// gitRules lets git work where the workspace is a worktree, a submodule or a folder inside a
// repository, and protects there what the built-in rules protect in .git. Since git can then
// commit from the whole work tree and from the main one, it has those searched too.
func (s *survey) gitRules(builtIn []*rule) (rules []*rule) {
	r := s.repositoryOf(s.Workspace)
	if r == nil || s.holdsHome(r.top) || r.common == join(s.Workspace, ".git") {
		return nil
	}
	s.searched = []string{r.top}
	for _, b := range builtIn {
		if rest, found := strings.CutPrefix(b.Pattern, ".git/"); found && b.BuiltIn {
			moved := *b
			moved.Pattern = join(r.common, rest)
			rules = append(rules, &moved)
		}
	}
	if !Within(r.common, s.Workspace) && s.ownsFolder(r) && s.resolve(join(r.common, "objects")).isFolder() {
		s.add(&rule{Rule: Rule{Pattern: r.common, BuiltIn: true}, yields: true, about: "the workspace's git folder"}, r.common)
		if main := parent(r.common); path.Base(r.common) == ".git" && !s.holdsHome(main) && !Within(main, r.top) {
			s.searched = append(slices.DeleteFunc(s.searched, func(top string) bool { return Within(top, main) }), main)
		}
	}
	return rules
}

// closeGitFolder takes back what gitRules gave, if the workspace itself cannot be written.
func (s *survey) closeGitFolder() (closed bool) {
	before := len(s.matches)
	if s.stateAt(s.Workspace) != Writable {
		s.matches = slices.DeleteFunc(s.matches, func(m match) bool { return m.yields })
	}
	return len(s.matches) < before
}

// protectPointers makes read-only each .git that is a file, since it says where the hooks are.
func (s *survey) protectPointers() {
	for _, m := range s.matches {
		if m.BuiltIn && m.State == ReadOnly && m.kind == 0 && strings.HasSuffix(m.named, "/.git/config") {
			if file := parent(m.named); s.resolve(file).kind == unix.S_IFREG {
				s.add(&rule{Rule: m.Rule, narrows: true, about: "it says where git's hooks are"}, file)
			}
		}
	}
}

// warnOfOpenHooks is for what no mount can prevent, which is a new entry in git's folder.
func (s *survey) warnOfOpenHooks() {
	r := s.repositoryOf(s.Workspace)
	if r == nil {
		return
	}
	if file := join(r.common, "commondir"); s.resolve(file).kind != 0 {
		s.warn("look at it and remove it, before you run git there", "%s makes git take its hooks and configuration from another folder", file)
	}
	if hooks := join(r.common, "hooks"); s.resolve(hooks).kind == 0 && s.stateAt(r.common) == Writable {
		s.warn("make it as an empty folder, which is then read-only", "%s does not exist, so the child can make it and leave a hook", hooks)
	}
}
