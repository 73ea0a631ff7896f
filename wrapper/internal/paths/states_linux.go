package paths

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A stateMap has the paths that rules have matched, and the state that each has come to. Every step of a survey works on it.
type stateMap struct {
	scene
	matches    []match
	gits       []string         // the matches of gitFolders
	nodes      map[string]*node // by real path, as the last decision has left them
	ruled      map[string]bool  // the real paths that a rule of the operator's names
	changeable map[string]bool  // the answers of mayChange
	covered    map[string]State // while the child runs, each path that has had a mount; before that, nil

	warnings  []*fault.Error
	ofGitOnly []*fault.Error // those of them that matter only to a child which runs git
}

func newStateMap(site Site) stateMap {
	return stateMap{scene: locate(site), ruled: map[string]bool{}, changeable: map[string]bool{}}
}

func (s *stateMap) warn(hint, format string, args ...any) {
	s.warnings = append(s.warnings, fault.New(hint, format, args...))
}

func (s *stateMap) add(r *rule, file string) {
	m := match{rule: r, named: file, target: s.resolve(file)}
	if m.kind == 0 && r.made {
		m.kind = unix.S_IFDIR
	}
	switch {
	case m.shut != "":
		s.shutOut(r, m.shut)
		return
	case r.shows && s.holdsHome(m.real), r.veils && !r.own && (m.real == "/" || !m.isFolder()):
		return
	case r.findsGit():
		s.gits = append(s.gits, file)
		return
	case m.kind == unix.S_IFCHR && len(m.links) > 0:
		return // a history that is a link to /dev/null
	case !r.BuiltIn || r.exception:
	case r.State == Hidden && m.isFolder() && strings.HasPrefix(r.Pattern, "**"):
		return // a folder called .env is a Python environment
	case r.State == Writable && !r.made && s.holdsHome(m.real):
		return
	case r.State == Hidden && r.Pattern[0] == '$' && (s.holdsHome(m.real) || m.real == "/tmp"):
		return // a variable such as XDG_RUNTIME_DIR can point anywhere
	}
	if s.matches = append(s.matches, m); !r.BuiltIn && !r.lifts {
		s.ruled[m.real] = true
	}
}

// shutOut protects a whole folder that cannot be searched, if the child could get in: an earlier
// one may have taken the permissions away, to give them back later.
func (s *stateMap) shutOut(r *rule, folder string) {
	if r.State == Writable || r.exception || r.shows || r.veils || !isOwn(folder) && unix.Access(folder, unix.X_OK) != nil {
		return
	}
	whole := *r
	whole.narrows, whole.about = true, "it cannot be searched for "+r.describe()
	s.matches = append(s.matches, match{rule: &whole, named: folder, target: target{real: folder, kind: unix.S_IFDIR}, unlisted: true})
}

func (s *stateMap) show(file string, state State, about string) {
	s.add(&rule{Rule: Rule{Pattern: file, State: state, BuiltIn: true}, about: about, rank: showing, shows: true}, file)
}

// nodeAt returns the most specific node for a real path, or nil.
func (s *stateMap) nodeAt(file string) *node {
	for ; ; file = parent(file) {
		if n := s.nodes[file]; n != nil || file == "/" {
			return n
		}
	}
}

func (s *stateMap) ruleAt(file string) *rule {
	if n := s.nodeAt(file); n != nil {
		return n.rule
	}
	return nil
}

func (s *stateMap) stateAt(file string) State {
	if n := s.nodeAt(file); n != nil {
		return n.State
	}
	return Writable
}

func (s *stateMap) isVeiled(file string) bool {
	n := s.nodeAt(file)
	return n != nil && n.veils
}

// obstacleAt returns the protection that keeps git from replacing a file, or nil. git removes the
// old file first, so it does not help that the file alone is writable.
func (s *stateMap) obstacleAt(file string) *node {
	n := s.nodeAt(file)
	if n != nil && n.State == Writable && n.real == file && !n.isFolder() {
		n = s.nodeAt(parent(file))
	}
	if n == nil || n.State == Writable {
		return nil
	}
	for n != nil && n.State == n.around {
		n = s.nodeAt(parent(n.real))
	}
	return n
}

// shownLinks returns those by which a rule leads to what the child is to reach.
func (s *stateMap) shownLinks(m match) []string {
	if m.own || m.kind != 0 && m.State != Hidden && !m.narrows && !m.lifts && s.stateAt(m.real) != Hidden {
		return m.links
	}
	return nil
}

func (s *stateMap) InMemory() (folders []string) {
	for _, n := range s.nodes {
		if n.own && n.source == "" {
			folders = append(folders, n.real)
		}
	}
	return folders
}

func (s *stateMap) InOwnFolder(file string) bool {
	for above := path.Clean(file); above != "/"; above = parent(above) {
		if n := s.nodes[above]; n != nil && n.changes() {
			_, err := os.Lstat(path.Join(n.source, relative(path.Clean(file), n.real)))
			return n.source != "" && err == nil
		}
	}
	return false
}

// mayRename reports whether the child could rename or replace a path, if nothing were mounted on it.
func (s *stateMap) mayRename(file string) bool {
	folder := parent(file)
	if s.stateAt(folder) != Writable {
		return false
	}
	may, known := s.changeable[folder]
	if !known {
		may = mayChange(folder)
		s.changeable[folder] = may
	}
	return may
}

// decide gives each path that exists its state. A link that a child could have made shows nothing,
// so a first round finds where a child may write, in doubt for the child.
func (s *stateMap) decide() {
	slices.SortStableFunc(s.matches, func(a, b match) int { return cmp.Or(comparePaths(a.real, b.real), a.rank-b.rank) })
	doubted := map[string]bool{}
	if slices.ContainsFunc(s.matches, func(m match) bool { return len(m.links) > 0 && m.State != Hidden && !m.narrows }) {
		s.fold(func(m *match) (use, narrows bool) { return len(m.links) == 0 || m.State == Writable, m.narrows })
		for _, m := range s.matches {
			doubted[m.named] = doubted[m.named] || slices.ContainsFunc(m.links, s.mayRename)
		}
	}
	s.fold(func(m *match) (use, narrows bool) { return true, m.narrows || doubted[m.named] })
	for _, m := range s.matches {
		if doubted[m.named] && m.kind != 0 && !m.BuiltIn && !m.lifts && s.stateAt(m.real) > m.State {
			s.warn("name "+m.real+" itself, if you mean that", "%s stays %s: it leads through a link that the child can change", m.named, s.stateAt(m.real))
		}
	}
}

// fold goes through the matches from the root down, and at each path from the lowest rank up.
func (s *stateMap) fold(judge func(*match) (use, narrows bool)) {
	s.nodes = make(map[string]*node, len(s.nodes))
	for i := range s.matches {
		m := &s.matches[i]
		use, narrows := judge(m)
		if !use || m.kind == 0 {
			continue
		}
		now := s.nodeAt(m.real)
		if m.shows && (now == nil || !now.veils) || m.lifts && (now == nil || !now.BuiltIn || now.State != ReadOnly) {
			continue
		}
		if now != nil && m.State < now.State {
			builtInHides := now.BuiltIn && now.State == Hidden && !now.veils
			if narrows || m.yields && !now.BuiltIn || m.BuiltIn && builtInHides && !m.exception || m.exception && !builtInHides {
				continue
			}
		} else if m.exception || m.veils && !m.own && now != nil && now.State == Hidden && !now.veils {
			continue
		}
		s.set(*m)
	}
}

func (s *stateMap) set(m match) *node {
	n := &node{match: m}
	if m.real != "/" {
		n.around = s.stateAt(parent(m.real))
	}
	s.nodes[m.real] = n
	return n
}

// sortedNodes has each folder before what is in it.
func (s *stateMap) sortedNodes() []*node {
	list := make([]*node, 0, len(s.nodes))
	for _, n := range s.nodes {
		list = append(list, n)
	}
	slices.SortFunc(list, func(a, b *node) int { return comparePaths(a.real, b.real) })
	return list
}
