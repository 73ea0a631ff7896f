package paths

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

type survey struct {
	Site
	resolver
	homes     []string // real paths
	anchors   []string // what has to stay, so that ~ and the workspace mean the same at the next launch
	searched  []string // where the built-in patterns with ** start
	aboveHome bool     // the workspace is

	rules   []*rule
	matches []match
	nodes   map[string]*node // by real path
	forGit  []mounts.Step    // for what git tracks inside hidden folders
	overGit []mounts.Step    // for its own folders

	secrets    map[string]bool // as the site names them
	ruled      map[string]bool // the real paths that a rule of the operator's names
	changeable map[string]bool
	sought     []sought
	warnings   []*fault.Error
	ofGitOnly  []*fault.Error // those of them that matter only to a child which runs git

	repositories map[string]*repository
	gits         []string          // the matches of gitFolders
	openHooks    []target          // where git looks for code, and no mount can go
	eager        []string          // which of eagerHooks exist
	attributes   map[string]string // by git folder, the file that attributesKey names, or "" if that is not known
	trees        []*workTree
	told         map[string]bool // the info folders that have a copy

	worktrees [][2]string // the git folder and the top of each linked one
	gitNeeds  []string    // the real paths that the workspace's own repository names
	configs   []string    // the files of git's configuration, by their real paths
	watched   []Rule
	prepared  Preparations

	// These are for a look while the child runs.
	earlier   *survey
	covered   map[string]State
	only      map[string]bool // the folders to search
	appeared  []string
	unsettled bool
}

// Survey looks at the files that the rules name.
func Survey(site Site) (View, error) {
	s := newSurvey(site)
	if err := s.run(); err != nil {
		return nil, err
	}
	return s, nil
}

func newSurvey(site Site) *survey {
	return &survey{
		Site: site, resolver: resolver{}, rules: rank(site.Rules), secrets: map[string]bool{}, ruled: map[string]bool{},
		changeable: map[string]bool{}, repositories: map[string]*repository{}, told: map[string]bool{}, attributes: map[string]string{},
		prepared: Preparations{Marks: map[string]bool{}},
	}
}

// locate finds the workspace and the homes.
func (s *survey) locate() {
	site, workspace := s.Site, s.resolve(s.Workspace)
	if s.Workspace = workspace.real; s.State != "" || slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.Pattern[0] != '/' && r.Pattern[0] != '~' }) {
		s.anchors = slices.Concat(workspace.links, []string{workspace.real})
	}
	for _, written := range site.Homes {
		if home := s.resolve(written); !slices.Contains(s.homes, home.real) {
			s.homes, s.anchors = append(s.homes, home.real), slices.Concat(s.anchors, home.links)
		}
	}
	s.aboveHome = s.Workspace == "/" || s.holdsHome(s.Workspace) && !slices.Contains(s.homes, s.Workspace)
	s.searched = []string{s.Workspace}
}

func (s *survey) run() error {
	site := s.Site
	for _, extra := range slices.Concat(site.Extras, site.Keys) {
		s.secrets[extra.Path] = s.secrets[extra.Path] || extra.State == Hidden
	}
	if s.locate(); s.Sealed {
		s.openGitFolder()
	}
	s.adaptRules()
	if err := s.find(slices.Concat(s.rules, s.lifting())); err != nil {
		return err
	}
	if err := s.turnRound(site.Workspace); err != nil {
		return err
	}
	for _, extra := range site.Extras {
		s.add(&rule{
			Rule: Rule{Pattern: extra.Path, State: extra.State}, about: extra.About, rank: math.MaxInt32 + int(extra.State) - int(Hidden),
			fixed: true, narrows: extra.State != Writable, made: extra.State == Writable,
		}, extra.Path)
	}
	s.dropExcepted()
	s.hideKeys()
	s.protectGit()
	s.decide()
	if closed, kept := s.closeGitFolder(), s.keepWorktrees(); s.followDotfiles() || closed || kept {
		s.decide()
	}
	if n := s.nodes["/"]; n != nil && n.State == Hidden {
		return fault.New("hide the folders below it", "%s: the root cannot be hidden", n.describe())
	}
	if s.Private {
		s.showPrograms()
		s.cleanConfigs()
	}
	if s.earlier != nil {
		s.carryOver()
	}
	if s.consultGit(); s.Sealed {
		s.keepSettings()
		s.copyForSSH()
	}
	if s.Private && s.Home != "" {
		s.supplySettings()
	}
	if s.Network {
		s.supplyResolver()
	}
	s.markHidden()
	s.warnOfSurprises()
	return nil
}

const mostNamed = 3

// enumerate names the first few of some paths.
func enumerate(files []string) string { return fault.List(files, mostNamed) }

func (s *survey) warn(hint, format string, args ...any) {
	s.warnings = append(s.warnings, fault.New(hint, format, args...))
}

func (s *survey) warnOfSurprises() {
	for _, m := range s.matches {
		if n := s.nodes[m.real]; m.unlisted && n != nil && n.rule == m.rule && n.changes() && isOwn(m.real) {
			s.warn("give yourself the permission to read it", "all of %s is %s, since it cannot be searched", m.real, m.State)
		}
		switch n := s.nodeAt(m.real); {
		case m.BuiltIn || m.fixed || m.lifts || m.State != Writable || n == nil:
		case m.kind == 0 && n.own:
			s.warn("make it first", "%s does not exist, so what the child writes there stays in a folder of its own", m.real)
		case n.fixed && n.real == m.real && n.State == ReadOnly:
			s.warn("change it outside hermex", "%s stays read-only, since it is %s", m.real, n.describe())
		}
	}
	if !s.Sealed {
		return
	}
	s.warnOfOpenHooks()
	s.warnOfWhatGitMisses()
	const hint = "work in a project's folder, or name one with --dir"
	switch {
	case s.aboveHome:
		s.warn(hint, "the workspace %s lies above the home, so it is not searched for .env files, and the home in it is read-only", s.Workspace)
	case s.holdsHome(s.Workspace) && s.stateAt(s.Workspace) == ReadOnly:
		s.warn(hint, "the workspace is the home, so it is read-only")
	}
}

func (s *survey) Warnings() []*fault.Error {
	if mayRunGit(s.Args) {
		return s.warnings
	}
	return slices.DeleteFunc(slices.Clone(s.warnings), func(w *fault.Error) bool { return slices.Contains(s.ofGitOnly, w) })
}

func (s *survey) StateOf(file string) Entry {
	t := s.resolve(file)
	for _, link := range t.links {
		// A link in a hidden folder is there only if a rule shows the path through it.
		if n := s.nodeAt(link); n != nil && n.State == Hidden && !slices.ContainsFunc(s.matches, func(m match) bool { return m.State != Hidden && slices.Contains(m.links, link) }) {
			return s.entry(n)
		}
	}
	if n := s.nodeAt(t.real); n != nil {
		return s.entry(n)
	}
	return Entry{}
}

func (s *survey) entry(n *node) Entry {
	e := Entry{Path: n.real, State: n.State, Exists: true, BuiltIn: n.BuiltIn, Rule: n.describe(), Secret: s.secrets[n.named]}
	if e.Own = n.own; !n.fixed && !n.own {
		e.Hint = [...]string{Hidden: "--read-only ", ReadOnly: "--writable ", Writable: "--read-only "}[n.State] + n.real
	}
	return e
}

func (s *survey) Entries() (list []Entry) {
	for _, n := range s.sortedNodes() {
		if !n.derived || n.changes() {
			list = append(list, s.entry(n))
		}
	}
	matched := map[*rule]bool{}
	for _, m := range s.matches {
		if matched[m.rule] = true; m.kind == 0 && (!m.BuiltIn || m.Pattern[0] != '$') && !m.derived && !m.lifts {
			list = append(list, Entry{Path: m.real, State: m.State, BuiltIn: m.BuiltIn, Rule: m.describe()})
		}
	}
	for _, r := range s.rules {
		if !matched[r] && !r.exception && !r.findsGit() && strings.Contains(r.Pattern, "*") {
			list = append(list, Entry{Path: r.Pattern, State: r.State, BuiltIn: r.BuiltIn, Rule: r.describe()})
		}
	}
	slices.SortStableFunc(list, func(a, b Entry) int { return cmp.Compare(a.Path, b.Path) })
	return list
}
