package paths

import "slices"

// gitCode is what is known of the places from which git takes code.
type gitCode struct {
	open       []target          // where git looks for it, and no mount can go
	watched    []Rule            // those that git tracks
	needs      []string          // the real paths that the workspace's own repository names
	configs    []string          // the files of git's configuration, by their real paths
	eager      []string          // which of eagerHooks exist
	attributes map[string]string // by git folder, the file that attributesKey names, or "" if that is not known
	worktrees  [][2]string       // the git folder and the top of each linked one
}

// warnOfOpenHooks is for what no mount can prevent, which is a new entry in a writable folder.
func (c *gitCode) warnOfOpenHooks(s *stateMap) {
	var missing []string
	for _, t := range c.open {
		switch {
		case s.stateAt(t.real) != Writable:
		case t.kind != 0:
			s.warn("keep git's hooks in a folder of their own", "git takes hooks from %s, which holds the workspace, so the child can leave one", t.real)
		case !slices.Contains(missing[:min(len(missing), mostNamed+1)], t.real):
			missing = append(missing, t.real)
		}
	}
	if missing != nil {
		s.warn("make it, empty, and it is then read-only", "%s does not exist, so the child can make it and leave git a hook", enumerate(missing))
	}
}

// warnOfWhatGitMisses is for a private home. A child may have made the repository, so what that names in the real one is not shown unasked.
func (c *gitCode) warnOfWhatGitMisses(s *stateMap) {
	before := len(s.warnings)
	for _, file := range slices.Compact(c.needs) {
		if s.isVeiled(file) && !slices.ContainsFunc(c.needs, func(above string) bool { return above != file && Within(file, above) && s.isVeiled(above) }) {
			s.warn("if you have put it there, add --read-only "+file, "git takes a hook, a program or settings from %s, which is hidden, so it commits without that", file)
		}
	}
	for _, w := range c.worktrees {
		if top := s.resolve(w[1]); top.kind == 0 && s.isVeiled(top.real) && (s.InOwnFolder(top.real) || s.covered != nil && Within(top.real, "/tmp")) {
			s.warn("commit its work, and make worktrees inside the workspace", "the worktree %s is in a folder of the child's own, so git outside takes it for deleted", top.real)
		}
	}
	s.ofGitOnly = append(s.ofGitOnly, s.warnings[before:]...)
}

// keepWorktrees protects git's record of each one that the child cannot see. git would take it for deleted, and prune its index and HEAD.
func (c *gitCode) keepWorktrees(s *stateMap) (added bool) {
	for _, w := range c.worktrees {
		if folder, top := w[0], s.resolve(w[1]); top.kind != 0 && s.stateAt(top.real) == Hidden && s.stateAt(s.resolve(folder).real) == Writable {
			s.add(&rule{Rule: Rule{Pattern: folder, State: ReadOnly, BuiltIn: true}, about: "git's record of a hidden worktree", narrows: true, derived: true}, folder)
			added = true
		}
	}
	return added
}
