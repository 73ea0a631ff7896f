package paths

import (
	"cmp"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

// This file turns the rules round, for a private home and the profile private: all is hidden but what is shown.

// showing is the rank of what hermex shows by itself. It comes last, and counts only where no rule has spoken.
const showing = math.MaxInt32 - 8

// adaptRules takes out those of sealed that private does without, and gives the temporary folders their substitutes.
func adaptRules(s *scene, rules []*rule) []*rule {
	if !s.Private {
		return rules
	}
	// Most of the lists name nothing that the child could meet, and finding that out path by path would take longer than all the rest.
	inHome := lister(s.homes)
	seesTemp := s.Workspace == "/tmp" || slices.ContainsFunc(rules, func(r *rule) bool { return !r.BuiltIn && r.State != Hidden })
	rules = slices.DeleteFunc(rules, func(r *rule) bool {
		if rest, found := strings.CutPrefix(r.Pattern, "~/"); r.BuiltIn && (found && s.Home != "" && !inHome(rest) || !seesTemp && strings.HasPrefix(r.Pattern, "/tmp/")) {
			return true
		}
		inWorkspace := r.Pattern[0] == '.' && r.State == ReadOnly
		return r.BuiltIn && !r.Private && (inWorkspace || r.Pattern == "$TMPDIR")
	})
	for _, r := range rules {
		if r.veils && (r.Pattern == "/tmp" || r.Pattern == "/var/tmp") {
			r.own, r.source, r.about = true, s.Temporary[r.Pattern], "it starts empty (profile private)"
		}
	}
	return rules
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

// turnRound takes the workspace as it was spelled, so that the links on the way to it are there too.
func turnRound(s *stateMap, workspace string) error {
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
	wallOff(s)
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
func wallOff(s *stateMap) {
	top := s.Workspace
	if r := s.repositoryOf(top); r != nil && s.Sealed && !s.holdsHome(r.top) {
		top = r.top
	}
	if folder := parent(top); !s.holdsHome(folder) && !strings.Contains(folder, "/.") && !slices.Contains([]string{"go", "tmp"}, path.Base(folder)) {
		s.add(&rule{Rule: Rule{Pattern: folder, State: Hidden, BuiltIn: true}, about: "it holds the workspace", rank: showing, shows: true, veils: true, walls: true}, folder)
	}
}

// lifting returns the rules by which the child may change what the operator watches.
func lifting(watched []Rule) (rules []*rule) {
	for _, w := range watched {
		if !w.BuiltIn {
			rules = append(rules, &rule{Rule: w, rank: showing, lifts: true, about: "watch " + w.Pattern + " (" + cmp.Or(w.Source, "flag") + ")"})
		}
	}
	return rules
}
