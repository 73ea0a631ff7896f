package paths

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/gitindex"
	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

// This file turns the rules round, for a private home and the profile private: all is hidden but what is shown.

// showing is the rank of what hermex shows by itself. It comes last, and counts only where no rule has spoken.
const showing = math.MaxInt32 - 8

// adaptRules takes out those of sealed that private does without, and gives the temporary folders their substitutes.
func (s *survey) adaptRules() {
	if !s.Private {
		return
	}
	// Most of the lists name nothing that the child could meet, and finding that out path by path would take longer than all the rest.
	inHome := lister(s.homes)
	seesTemp := s.Workspace == "/tmp" || slices.ContainsFunc(s.rules, func(r *rule) bool { return !r.BuiltIn && r.State != Hidden })
	s.rules = slices.DeleteFunc(s.rules, func(r *rule) bool {
		if rest, found := strings.CutPrefix(r.Pattern, "~/"); r.BuiltIn && (found && s.Home != "" && !inHome(rest) || !seesTemp && strings.HasPrefix(r.Pattern, "/tmp/")) {
			return true
		}
		inWorkspace := r.Pattern[0] == '.' && r.State == ReadOnly
		return r.BuiltIn && !r.Private && (inWorkspace || r.Pattern == "$TMPDIR")
	})
	for _, r := range s.rules {
		if r.veils && (r.Pattern == "/tmp" || r.Pattern == "/var/tmp") {
			r.own, r.source, r.about = true, s.Temporary[r.Pattern], "it starts empty (profile private)"
		}
	}
}

// lister reads some folders once, and tells whether a pattern's first name may be in one of them.
func lister(folders []string) (mayHave func(pattern string) bool) {
	var names []string
	for _, folder := range folders {
		entries, err := os.ReadDir(folder)
		if err != nil && !os.IsNotExist(err) && unix.Access(folder, unix.X_OK) == nil {
			return func(string) bool { return true }
		}
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	return func(pattern string) bool {
		first, _, _ := strings.Cut(pattern, "/")
		return slices.ContainsFunc(names, func(name string) bool { return wildcard.Match(first, name) })
	}
}

func (s *survey) show(file string, state State, about string) {
	s.add(&rule{Rule: Rule{Pattern: file, State: state, BuiltIn: true}, about: about, rank: showing, shows: true}, file)
}

// turnRound takes the workspace as it was spelled, so that the links on the way to it are there too.
func (s *survey) turnRound(workspace string) error {
	if s.State == "" {
		return nil
	}
	if s.holdsHome(s.Workspace) {
		return fault.New("work in a project's folder, or name one with --dir", "the workspace %s is the home or lies above it, so no home can be private", s.Workspace)
	}
	s.add(&rule{Rule: Rule{Pattern: s.State, State: Hidden, BuiltIn: true}, about: "hermex keeps the private homes there", rank: math.MaxInt32, fixed: true, made: true}, s.State)
	s.show(workspace, Writable, "the workspace")
	if r := s.repositoryOf(s.Workspace); s.Private && r != nil && r.top != s.Workspace && s.ownsFolder(r) {
		s.show(r.top, Writable, "the repository that the workspace is in, which git has to see whole")
	} else if s.Sealed && r != nil && r.top != s.Workspace {
		s.show(r.top, ReadOnly, "the repository that the workspace is in, which git has to see whole")
	}
	s.wallOff()
	if s.Home == "" {
		return nil
	}
	home := s.resolve(s.Homes[0])
	if !home.isFolder() {
		return fault.New("make it, or set HOME to your home", "the home %s is no folder, so the private one has no place", s.Homes[0])
	}
	for _, m := range s.matches {
		if m.real == home.real && !m.BuiltIn && !m.lifts && m.State != Hidden {
			return fault.New("name the paths in it that the child needs", "%s would show the whole home, in whose place the child has a private one", m.describe())
		}
	}
	for i, folder := range s.Homes {
		r := &rule{Rule: Rule{Pattern: "~", State: Hidden, BuiltIn: true}, about: "the account's home", rank: showing - 1, veils: true, fixed: true}
		if i == 0 {
			r.own, r.source, r.about, r.rank = true, s.Home, "the private home in its place", showing
		}
		s.add(r, folder)
	}
	return nil
}

// wallOff makes a write to ../NAME fail, which would otherwise seem to leave a file beside the project. A folder that tools use stays the child's own.
func (s *survey) wallOff() {
	top := s.Workspace
	if r := s.repositoryOf(top); r != nil && s.Sealed && !s.holdsHome(r.top) {
		top = r.top
	}
	if folder := parent(top); !s.holdsHome(folder) && !strings.Contains(folder, "/.") && !slices.Contains([]string{"go", "tmp"}, path.Base(folder)) {
		s.add(&rule{Rule: Rule{Pattern: folder, State: Hidden, BuiltIn: true}, about: "it holds the workspace", rank: showing, shows: true, veils: true, walls: true}, folder)
	}
}

func (s *survey) Preparations() Preparations { return s.prepared }
func (s *survey) Watched() []Rule            { return s.watched }

func (s *survey) InOwnFolder(file string) bool {
	for above := path.Clean(file); above != "/"; above = parent(above) {
		if n := s.nodes[above]; n != nil && n.changes() {
			_, err := os.Lstat(path.Join(n.source, relative(path.Clean(file), n.real)))
			return n.source != "" && err == nil
		}
	}
	return false
}

// markOf names the file that says that a launch has hidden a key file, which git did not track then. A child can
// put any name into the index. So a file that has the mark is shown only once git holds its content.
func (s *survey) markOf(file string) string {
	sum := sha256.Sum256([]byte(file))
	return path.Join(s.State, "hidden", hex.EncodeToString(sum[:]))
}

// isPlainlyTracked is for a tracked file that one of private's own patterns matches.
func (s *survey) isPlainlyTracked(file string, e gitindex.Entry) bool {
	mark := s.markOf(file)
	if s.resolve(mark).kind == 0 {
		return s.covered[file] != Hidden
	}
	if !holds(file, e.Hash) || s.covered[file] == Hidden {
		return false
	}
	s.prepared.Marks[mark] = false
	return true
}

// markHidden also names, once, a key file that is newer than the private homes and that a commit is about to leave out. A child may have made it.
func (s *survey) markHidden() {
	if !s.Private {
		return
	}
	var fresh []string
	homes, _ := os.Lstat(path.Join(s.State, "homes")) // before the first launch no child has made anything
	commits := homes != nil && s.covered == nil && Mentions(s.Args, "git") && Mentions(s.Args, "add", "commit")
	for _, n := range s.nodes {
		if !n.Private || n.veils || n.State != Hidden || !n.changes() {
			continue
		}
		mark := s.markOf(n.real)
		if s.prepared.Marks[mark] = true; !commits || s.resolve(mark+".told").kind != 0 {
			continue
		}
		if info, err := os.Lstat(n.real); err == nil && !info.ModTime().Before(homes.ModTime()) {
			fresh, s.prepared.Marks[mark+".told"] = append(fresh, n.real), true
		}
	}
	if slices.Sort(fresh); fresh != nil {
		s.warn("if it holds no key, run `git add` on it outside hermex, or add --writable for it", "%s may hold a key, so it is hidden, and no commit here has it", enumerate(fresh))
	}
}

// isTracked reports whether git tracks a file or one in a folder. A child can make it so, and the path is then watched.
func (s *survey) isTracked(file string) bool {
	r := s.repositoryOf(parent(file))
	if r == nil || Within(file, r.common) || Within(file, r.folder) || s.holdsHome(r.top) {
		return false
	}
	read := func(name string) []byte { return readRegular(join(r.folder, name), largestRead) }
	for e, err := range gitindex.Entries(read("index"), s.hashSize(r), read) {
		if err == nil && Within(string(e.Path), relative(file, r.top)) {
			return true
		}
	}
	return false
}

// lifting returns the rules by which the child may change what the operator watches.
func (s *survey) lifting() (rules []*rule) {
	for _, w := range s.Site.Watched {
		if !w.BuiltIn {
			rules = append(rules, &rule{Rule: w, rank: showing, lifts: true, about: "watch " + w.Pattern + " (" + cmp.Or(w.Source, "flag") + ")"})
		}
	}
	return rules
}
