package paths

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/gitindex"
)

const largestRead = 256 << 20

// consultGit keeps git from taking a mask for a change. It would commit an empty file in place of
// a hidden one, and the removal of all that is in a hidden folder.
func (s *survey) consultGit() {
	var order []*repository
	hidden := map[*repository]map[string]*node{}
	for _, n := range s.sortedNodes() {
		if n.State != Hidden || !n.changes() || n.real == "/" {
			continue
		}
		n.opaque = n.around == Writable && Within(n.real, s.Workspace) // a repository may be made there later
		r := s.repositoryOf(parent(n.real))
		if r == nil || !s.isNear(r.top) || s.stateAt(r.folder) != Writable || s.stateAt(join(r.folder, "index")) == Hidden {
			continue
		}
		if hidden[r] == nil {
			order, hidden[r] = append(order, r), map[string]*node{}
		}
		n.opaque, hidden[r][relative(n.real, r.top)] = true, n
	}
	files := map[string]map[*node]string{} // worktrees share their lists
	for _, r := range order {
		s.readIndex(r, hidden[r])
		if files[r.common] == nil {
			files[r.common] = map[*node]string{}
		}
		for name, n := range hidden[r] {
			if !n.isFolder() && s.nodes[n.real] == n {
				files[r.common][n] = name
			}
		}
	}
	for _, r := range order {
		s.tellGit(r.common, files[r.common])
		delete(files, r.common)
	}
}

// isNear reports whether a work tree lies inside what is searched, or around it.
func (s *survey) isNear(top string) bool {
	return slices.ContainsFunc(s.searched, func(folder string) bool { return Within(top, folder) || Within(folder, top) })
}

// readIndex sees to each tracked file that is among the hidden paths or below one.
func (s *survey) readIndex(r *repository, hidden map[string]*node) {
	hashSize := s.hashSize(r)
	folders := false
	for _, n := range hidden {
		folders = folders || n.isFolder()
	}
	indexes := []string{join(r.folder, "index")}
	globEscape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	shared, _ := filepath.Glob(globEscape.Replace(r.folder) + "/sharedindex.*") // a split index keeps most entries there
	seen := map[string]bool{}
	for _, index := range append(indexes, shared...) {
		data := readRegular(index, largestRead)
		if data == nil {
			continue
		}
		for e, err := range gitindex.Entries(data, hashSize) {
			if err != nil {
				s.warn("look at what git stages before you commit", "cannot read %s, so git may take hidden files for changed: %v", index, err)
				break
			}
			n := hidden[string(e.Path)]
			for name := e.Path; n == nil && folders && bytes.IndexByte(name, '/') >= 0; {
				name = name[:bytes.LastIndexByte(name, '/')]
				n = hidden[string(name)]
			}
			if n != nil && !e.Ignored && !seen[string(e.Path)] {
				seen[string(e.Path)] = true
				s.track(n, join(r.top, string(e.Path)), e)
			}
		}
	}
}

// track shows a file whose content git holds, since the child can ask git for it anyway. That has
// to be proved by the hash: a child can write any name into the index.
func (s *survey) track(n *node, file string, e gitindex.Entry) {
	var info unix.Stat_t
	if folder := s.resolve(parent(file)); folder.real != parent(file) || file != filepath.Clean(file) || unix.Lstat(file, &info) != nil || s.stateAt(file) != Hidden {
		return
	}
	switch kind := info.Mode & unix.S_IFMT; {
	case kind == unix.S_IFDIR:
		if file != n.real && e.Mode&gitindex.Kind == gitindex.Submodule {
			s.forGit = append(s.forGit, mounts.Step{Op: mounts.Folder, Path: file})
		}
	case kind == unix.S_IFREG && holds(file, e.Hash):
		shown := *n.rule
		shown.State, shown.about = ReadOnly, "git holds this content, so "+n.describe()+" would hide nothing"
		// Without a mount on it, git can replace it at a checkout.
		if n.BuiltIn && file == n.real && !slices.ContainsFunc(s.matches, func(m match) bool { return m.real == file && !m.BuiltIn }) {
			shown.State = n.around
		}
		s.set(match{rule: &shown, named: file, target: target{real: file, kind: kind}})
		if !n.BuiltIn {
			s.warn("take it out of git, or hide .git too", "%s is not hidden whole: git tracks it, and the child can read what git holds", n.named)
		}
	default:
		if text, err := os.Readlink(file); err == nil && gitindex.IsBlob(strings.NewReader(text), int64(len(text)), e.Hash) {
			s.forGit = append(s.forGit, mounts.Step{Op: mounts.Link, Path: file, Text: text})
			return
		}
		if file != n.real {
			s.forGit = append(s.forGit, mounts.Step{Op: mounts.Mask, Path: file})
		}
		s.warn("run `git update-index --skip-worktree` on it", "%s is hidden, and git tracks other content for it, so `git add -A` and `git commit -a` will fail", file)
	}
}

func holds(file string, hash []byte) bool {
	f, size := openRegular(file, largestRead)
	if f == nil {
		return false
	}
	defer f.Close()
	return gitindex.IsBlob(f, size, hash)
}
