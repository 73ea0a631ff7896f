package paths

import (
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

// A Watch follows the files while a child runs. The kernel drops a mount whose file is replaced from outside.
type Watch struct {
	last    *survey
	covered map[string]State // each path that has ever had a mount which takes something away
	paths   map[string]bool  // those and the hidden ones that do not exist, with the folders above them

	// These are of the last look.
	appeared  []string
	unsettled bool
}

func newWatch(s *survey) *Watch {
	w := &Watch{covered: map[string]State{}, paths: map[string]bool{}}
	own := *s // with its own memory of the files, for another goroutine
	own.resolver, own.changeable, own.told = resolver{}, map[string]bool{}, maps.Clone(s.told)
	w.take(&own)
	return w
}

func (w *Watch) take(s *survey) {
	w.last = s
	note := func(file string) {
		for ; !w.paths[file]; file = parent(file) {
			w.paths[file] = true
		}
	}
	for _, n := range s.nodes {
		if n.covers() {
			w.covered[n.real], w.covered[n.named] = n.State, n.State
		}
	}
	for _, m := range s.matches {
		if w.covered[m.real] != Writable || m.State == Hidden && m.kind == 0 && s.stateAt(m.real) != Hidden {
			for _, file := range append([]string{m.real, m.named}, m.links...) {
				note(file)
			}
		}
	}
	for _, sought := range s.sought {
		note(join(sought.folder, "*"))
	}
	for _, step := range s.overGit {
		note(step.Path)
	}
}

// Folders lists those in which a change may matter. Some may not exist.
func (w *Watch) Folders() []string {
	folders := map[string]bool{}
	for file := range w.paths {
		if folder := w.last.resolve(parent(file)); len(folder.links) == 0 { // by its real path it is there too
			folders[folder.real] = true
		}
	}
	return slices.Collect(maps.Keys(folders))
}

// Concerns reports whether a change to an entry of one of those may.
func (w *Watch) Concerns(folder, name string) bool {
	return w.paths[join(folder, name)] || slices.ContainsFunc(w.last.sought, func(s sought) bool { return Within(folder, s.folder) && wildcard.Match(s.name, name) })
}

// Look surveys those folders again. If it is not settled, it has put off a decision and has to be called again soon.
func (w *Watch) Look() (settled bool, err error) {
	s, err := newSurvey(w.last.Site, w)
	if err != nil {
		return true, err
	}
	w.take(s)
	return !w.unsettled, nil
}

// Covers lists the mounts that the child should have. A File is one in the copy of git's info, and
// comes first, so that git knows of a mask before it meets it.
func (w *Watch) Covers() (steps []mounts.Step) {
	for _, step := range w.last.overGit {
		if step.Op == mounts.File {
			steps = append(steps, step)
		}
	}
	for _, n := range w.last.sortedNodes() {
		if n.covers() && n.real != "/" {
			steps = append(steps, n.cover())
		}
	}
	return steps
}

// carryOver takes back each new protection that may be for the child's own work: nothing tells who
// has made a file. What stays is a hidden path where the child cannot write, and a file beside a hidden one,
// other than .envrc, which is watched.
func (w *Watch) carryOver(s *stateMap) {
	w.appeared, w.unsettled = nil, false
	beside := map[string]bool{}
	for file, state := range s.covered {
		if n := w.last.nodes[file]; state == Hidden && (n == nil || n.kind == unix.S_IFREG) {
			beside[parent(file)] = true
		}
	}
	for _, n := range s.sortedNodes() {
		if n.real == "/" {
			continue
		}
		n.around = s.stateAt(parent(n.real))
		switch {
		case n.State <= n.around, max(s.covered[n.real], s.covered[n.named]) >= n.State:
		case n.State == Hidden && !w.last.mayRename(n.real):
		case n.State == Hidden && n.kind == unix.S_IFREG && beside[parent(n.named)] && path.Base(n.named) != ".envrc" && !w.awaitsGit(s, n.named):
			w.appeared = append(w.appeared, n.named)
		default:
			delete(s.nodes, n.real)
		}
	}
}

// awaitsGit reports whether git may have made a file that its index does not have yet.
func (w *Watch) awaitsGit(s *stateMap, file string) bool {
	r := s.repositoryOf(parent(file))
	if r == nil {
		return false
	}
	lock, err := os.Lstat(path.Join(r.folder, "index.lock"))
	waits := err == nil && time.Since(lock.ModTime()).Abs() < 10*time.Second
	w.unsettled = w.unsettled || waits
	return waits
}

// Appeared lists the files that the last look has hidden where the child could have made them.
func (w *Watch) Appeared() []string {
	return slices.DeleteFunc(slices.Clone(w.appeared), func(file string) bool { return w.covered[file] != Hidden })
}
