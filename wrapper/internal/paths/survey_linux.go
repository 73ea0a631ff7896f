package paths

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// A survey is the View. It has what each step has found.
type survey struct {
	stateMap
	rules    []*rule
	sought   []sought
	code     gitCode
	trees    []*workTree
	overGit  []mounts.Step   // for git's own folders
	told     map[string]bool // the info folders that have a copy
	prepared Preparations
}

// Survey looks at the files that the rules name.
func Survey(site Site) (View, error) {
	s, err := newSurvey(site, nil)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// newSurvey takes the steps in their order. With a Watch, it is for a child that runs.
func newSurvey(site Site, w *Watch) (s *survey, err error) {
	s = &survey{stateMap: newStateMap(site), told: map[string]bool{}, prepared: Preparations{Marks: marks{}}}
	states := &s.stateMap
	var only map[string]bool
	if w != nil {
		s.covered, only, s.told = w.covered, w.paths, w.last.told
		s.repositories = maps.Clone(w.last.repositories) // one that the child makes is not told of the masks
	}
	if s.Sealed {
		openGitFolder(states)
	}
	s.rules = adaptRules(&s.scene, rank(site.Rules))
	if s.sought, err = find(states, slices.Concat(s.rules, lifting(site.Watched)), only); err != nil {
		return nil, err
	}
	if err := turnRound(states, site.Workspace); err != nil {
		return nil, err
	}
	for _, extra := range site.Extras {
		s.add(&rule{
			Rule: Rule{Pattern: extra.Path, State: extra.State}, about: extra.About, rank: math.MaxInt32 + int(extra.State) - int(Hidden),
			fixed: true, narrows: extra.State != Writable, made: extra.State == Writable,
		}, extra.Path)
	}
	dropExcepted(states)
	hideKeys(states, s.rules)
	s.code = protectGit(states, s.rules)
	s.decide()
	if closed, kept := closeGitFolder(states), s.code.keepWorktrees(states); followDotfiles(states) || closed || kept {
		s.decide()
	}
	if n := s.nodes["/"]; n != nil && n.State == Hidden {
		return nil, fault.New("hide the folders below it", "%s: the root cannot be hidden", n.describe())
	}
	if s.Private {
		showPrograms(states)
		cleanConfigs(states, s.code.configs)
	}
	if w != nil {
		w.carryOver(states)
	}
	s.trees = consultGit(states, s.prepared.Marks)
	if s.overGit = tellGit(states, &s.code, s.trees, s.told); s.Sealed {
		keepSettings(states)
		copyForSSH(states)
	}
	if s.Private && s.Home != "" {
		supplySettings(states)
	}
	if s.Network {
		supplyResolver(states)
	}
	marks(s.prepared.Marks).markHidden(states)
	s.warnOfSurprises()
	return s, nil
}

const mostNamed = 3

// enumerate names the first few of some paths.
func enumerate(files []string) string { return fault.List(files, mostNamed) }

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
	s.code.warnOfOpenHooks(&s.stateMap)
	s.code.warnOfWhatGitMisses(&s.stateMap)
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

func (s *survey) LayOut(v *mounts.View) {
	s.prepared.Folders = append(s.prepared.Folders, layOut(v, &s.stateMap, s.trees, s.overGit)...)
}

func (s *survey) StateOf(file string) Entry       { return stateOf(&s.stateMap, file) }
func (s *survey) Entries() []Entry                { return entries(&s.stateMap, s.rules) }
func (s *survey) Preparations() Preparations      { return s.prepared }
func (s *survey) Watched() []Rule                 { return s.code.watched }
func (s *survey) CouldReplace(file string) bool   { return couldReplace(&s.stateMap, file) }
func (s *survey) Places() (moved func() []string) { return places(&s.stateMap) }
func (s *survey) Watch() *Watch                   { return newWatch(s) }
func (s *survey) Foresee(dir string) error        { return foresee(&s.stateMap, s.trees, dir) }

func (s *survey) Review(began time.Time, later *Watch, status int) fault.Warnings {
	return review(s, began, later, status)
}

func (s *survey) Obstacles(env []string, failed bool) fault.Warnings {
	return obstacles(&s.stateMap, s.trees, env, failed)
}
