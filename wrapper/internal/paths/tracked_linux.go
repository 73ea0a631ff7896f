package paths

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/gitindex"
	"github.com/hermex-dev/hermex/wrapper/internal/gitobject"
)

const largestRead = 256 << 20

// A workTree is one in which the child's git can commit, and will meet protected paths.
type workTree struct {
	*repository
	protected map[string]*node // by git's name
	tracked   map[string]bool  // the files among and below those that git tracks
	obstacle  string           // one of them that git may have to write, or ""
	steps     []mounts.Step    // for what it tracks inside hidden folders
}

// consultGit keeps git from taking a mask for a change. It would commit an empty file in place of
// a hidden one, and the removal of all that is in a hidden folder.
func consultGit(s *stateMap, marked marks) (list []*workTree) {
	trees := map[*repository]*workTree{}
	treeOf := func(folder string) *workTree {
		r := s.repositoryOf(folder)
		if r != nil && trees[r] == nil && s.isNear(r.top) && s.stateAt(r.folder) == Writable && s.stateAt(join(r.folder, "index")) != Hidden {
			trees[r] = &workTree{repository: r, protected: map[string]*node{}}
			list = append(list, trees[r])
		}
		return trees[r]
	}
	if t := treeOf(s.Workspace); t != nil && s.stateAt(t.top) != Writable {
		t.obstacle = t.top
	}
	for _, n := range s.sortedNodes() {
		if n.State <= n.around || n.veils || n.real == "/" || n.State == ReadOnly && strings.Contains(n.real+"/", "/.git/") {
			continue
		}
		n.opaque = n.State == Hidden && n.around == Writable && Within(n.real, s.Workspace) // a repository may be made there later
		if t := treeOf(parent(n.real)); t != nil {
			n.opaque, t.protected[relative(n.real, t.top)] = n.State == Hidden, n
			if t.obstacle == "" && (n.State == ReadOnly || n.isFolder()) {
				t.obstacle = n.real
			}
		}
	}
	for _, t := range list {
		if t.readIndex(s, marked); t.obstacle != "" {
			t.warnOfAutostash(s)
		}
	}
	return list
}

// freeing returns the path to make writable, so that an obstacle is out of this tree's way.
func (t *workTree) freeing(obstacle *node) string {
	if Within(t.top, obstacle.real) {
		return t.top
	}
	return obstacle.real
}

// readIndex sees to each tracked file that is among the protected paths or below one.
func (t *workTree) readIndex(s *stateMap, marked marks) {
	if len(t.protected) == 0 {
		return
	}
	folders := map[string]bool{} // the first names of those that are protected
	for name, n := range t.protected {
		if first, _, _ := strings.Cut(name, "/"); n.isFolder() {
			folders[first] = true
		}
	}
	var differing []string
	t.tracked = map[string]bool{}
	for e, err := range t.entries(s.resolver) {
		if err != nil {
			s.warn("look at what git stages before you commit", "cannot read %s, so git may take hidden files for changed: %v", join(t.folder, "index"), err)
			break
		}
		n := t.protected[string(e.Path)]
		first, _, _ := bytes.Cut(e.Path, []byte{'/'})
		for name := e.Path; n == nil && folders[string(first)] && bytes.IndexByte(name, '/') >= 0; {
			name = name[:bytes.LastIndexByte(name, '/')]
			n = t.protected[string(name)]
		}
		if n == nil || t.tracked[join(t.top, string(e.Path))] {
			continue
		}
		file := join(t.top, string(e.Path))
		switch t.tracked[file] = true; {
		case e.Ignored || file != filepath.Clean(file):
		case n.Private && file == n.real && !s.ruled[file] && marked.isPlainlyTracked(s, file, e):
			delete(s.nodes, file)
			delete(t.protected, string(e.Path))
		case n.State == Hidden:
			t.track(s, n, file, e)
		case s.obstacleAt(file) != nil && differs(file, e):
			differing = append(differing, file)
		}
	}
	if differing != nil {
		s.warn("outside hermex, commit or stash it, or run `git restore` on it if a checkout has left it stale; or add --writable "+t.freeing(s.obstacleAt(differing[0])),
			"%s is read-only and differs from what git holds, so git cannot stash, merge or reset, and --autostash would leave your other edits put aside", enumerate(differing))
		s.ofGitOnly = append(s.ofGitOnly, s.warnings[len(s.warnings)-1])
	}
}

// track shows a file whose content git holds, since the child can ask git for it anyway. That has
// to be proved by the hash: a child can write any name into the index.
func (t *workTree) track(s *stateMap, n *node, file string, e gitindex.Entry) {
	var info unix.Stat_t
	if s.resolve(parent(file)).real != parent(file) || unix.Lstat(file, &info) != nil || s.stateAt(file) != Hidden {
		return
	}
	kind := info.Mode & unix.S_IFMT
	show := func(state State) {
		shown := *n.rule
		shown.State, shown.about = state, "git holds this content, so "+n.describe()+" would hide nothing"
		s.set(match{rule: &shown, named: file, target: target{real: file, kind: kind}})
	}
	// A reset leaves the content of another commit, which private must not hide either.
	held := func() bool {
		return holds(file, e.Hash) || s.Private && t.store(e).Has(readRegular(file, largestSettings))
	}
	switch same := s.covered[file] != Hidden && held(); {
	case kind == unix.S_IFDIR:
		if file != n.real && e.Mode&gitindex.Kind == gitindex.Submodule {
			t.steps = append(t.steps, mounts.Step{Op: mounts.Folder, Path: file})
		}
	case same && kind == unix.S_IFLNK:
		text, _ := os.Readlink(file) // it has just been read
		t.steps = append(t.steps, mounts.Step{Op: mounts.Link, Path: file, Text: text})
	case same:
		// Without a mount on it, git can replace it at a checkout.
		if n.BuiltIn && file == n.real && !s.ruled[file] {
			show(n.around)
		} else {
			show(ReadOnly)
			t.obstacle = n.real
		}
		if !n.BuiltIn {
			s.warn("take it out of git, or hide .git too", "%s is not hidden whole: git tracks it, and the child can read what git holds", n.named)
		} else if t.isUncommitted(e) {
			s.warn("if it holds a key, run `git rm --cached` on it", "%s is staged and was never committed, so the child can read it, and its next commit has it", file)
		}
	default:
		hint := "to keep the change, run `git add` on it outside hermex, after which the child can read it; " +
			"if it is a key, run `git update-index --skip-worktree` on it, after which no commit has the change"
		if e.Conflict {
			hint = "it has a conflict: resolve that, or abort the command, outside hermex"
		} else if t.isUncommitted(e) {
			hint = "run `git rm --cached --force` on it, which leaves the file as it is"
		}
		s.warn(hint, "%s differs from what git holds, so a launch hides it, and `git add -A` and `git commit -a` fail there", file)
		if file != n.real {
			t.steps = append(t.steps, mounts.Step{Op: mounts.Mask, Path: file})
		} else if s.covered != nil && s.covered[file] != Hidden {
			show(n.around) // it is the running child's to edit
		}
	}
}

func (t *workTree) isUncommitted(e gitindex.Entry) bool {
	return t.store(e).Lacks(string(e.Path))
}

func (t *workTree) store(e gitindex.Entry) gitobject.Store {
	open := func(file string) *os.File { f, _ := openRegular(file, 1<<62); return f }
	return gitobject.Store{Folder: t.folder, Common: t.common, HashSize: len(e.Hash), Open: open}
}

// differs reports whether git calls a tracked file changed. Like git, it first goes by the size and the time.
func differs(file string, e gitindex.Entry) bool {
	info, err := os.Lstat(file)
	switch {
	case e.Mode&gitindex.Kind == gitindex.Submodule:
		return false
	case err != nil:
		return true
	}
	return (uint32(info.Size()) != e.Size || !info.ModTime().Equal(e.Modified)) && !holds(file, e.Hash)
}

// holds reports whether a hash is that of a link's text or a file's content, also with the line ends that autocrlf would give it.
func holds(file string, hash []byte) bool {
	is := func(content []byte) bool { return gitindex.IsBlob(bytes.NewReader(content), int64(len(content)), hash) }
	if text, err := os.Readlink(file); err == nil {
		return is([]byte(text))
	}
	f, size := openRegular(file, largestRead)
	if f == nil {
		return false
	}
	defer f.Close()
	if gitindex.IsBlob(f, size, hash) {
		return true
	}
	text := readRegular(file, largestSettings)
	return text != nil && is(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
}

// warnOfAutostash finds the edits that git has put aside for a rebase or a merge which then never began.
func (t *workTree) warnOfAutostash(s *stateMap) {
	for _, c := range [...]struct{ command, stash, sign string }{
		{"rebase", "rebase-merge/autostash", "rebase-merge/onto"}, {"rebase", "rebase-apply/autostash", "rebase-apply/onto"}, {"merge", "MERGE_AUTOSTASH", "MERGE_HEAD"},
	} {
		hash := strings.TrimSpace(string(readRegular(path.Join(t.folder, c.stash), 100)))
		if hash != "" && strings.Trim(hash, "0123456789abcdef") == "" && s.resolve(join(t.folder, c.sign)).kind == 0 {
			s.warn("to get them back, run this outside hermex: git "+c.command+" --quit; git stash; git stash apply "+hash,
				"git has put the uncommitted edits of %s aside for a %s, and has stopped without putting them back", t.top, c.command)
		}
	}
}
