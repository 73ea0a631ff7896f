package paths

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// This file tells, when a launch has ended, where the protections have got in the way of its work.

// Review returns what a launch would now be warned of, and this one was not.
func (s *survey) Review(began time.Time, later *Watch) (warnings fault.Warnings) {
	usedGit := func(t *workTree) bool { // it makes a lock file for every change; some file systems count in whole seconds
		info, err := os.Stat(t.folder)
		return err == nil && info.ModTime().After(began.Add(-2*time.Second))
	}
	if !slices.ContainsFunc(s.trees, usedGit) {
		return nil
	}
	if later == nil {
		later = s.Watch()
	}
	if _, err := later.Look(); err != nil {
		return fault.Warnings{fault.From(err)}
	}
	for _, w := range later.last.warnings {
		if !slices.ContainsFunc(s.warnings, func(old *fault.Error) bool { return old.Message == w.Message }) {
			warnings = append(warnings, w)
		}
	}
	now := map[string]*workTree{}
	for _, t := range later.last.trees {
		now[t.top] = t
	}
	for _, t := range s.trees {
		left := slices.DeleteFunc(slices.Sorted(maps.Keys(t.tracked)), func(file string) bool {
			return now[t.top] == nil || now[t.top].tracked[file] || s.stateAt(file) != ReadOnly || later.last.resolve(file).kind == 0
		})
		if len(left) > 0 {
			warnings.Add("if git was to remove it, do that outside hermex, before `git add` brings it back", "git no longer tracks %s, which is protected and still there", enumerate(left))
		}
	}
	return warnings
}

// Obstacles names the protections at which a command that has failed is known to stop. Its own
// message is out of hermex's sight, so this goes by its words.
func (s *survey) Obstacles(args []string) (warnings fault.Warnings) {
	for _, t := range s.trees {
		if !Mentions(args, "git") || !Within(s.Workspace, t.top) {
			continue
		}
		var protected []string
		for _, n := range t.protected {
			if s.stateAt(n.real) != Writable {
				protected = append(protected, n.real)
			}
		}
		if slices.Sort(protected); Mentions(args, "clean") && protected != nil {
			warnings.Add("if git was to remove it, do that outside hermex", "git cannot remove what is protected: %s", enumerate(protected))
		}
		if t.obstacle != "" && Mentions(args, "reset", "restore", "checkout", "stash", "cherry-pick", "revert", "am", "apply", "rm", "mv", "--continue", "--abort") {
			warnings.Add("if git could not write such a path, it may have changed other files first: repeat the command outside hermex, or add --writable for that path",
				"git cannot change what is protected, such as %s", t.obstacle)
		}
		if Mentions(args, "submodule", "--recurse-submodules") && s.stateAt(join(t.common, "config")) == ReadOnly {
			warnings.Add("run it outside hermex", "`git submodule` writes to git's configuration even if it has nothing to do, and that is read-only")
		}
	}
	husky := join(s.Workspace, ".husky")
	if Mentions(args, "npm", "pnpm", "yarn") && Mentions(args, "install", "i", "ci", "add") && s.stateAt(husky) == ReadOnly &&
		strings.Contains(s.readSettings(join(s.Workspace, "package.json")), "husky install") {
		warnings.Add("add --set HUSKY=0 for the install, which then leaves the hooks as they are, or --writable "+husky, "husky writes to %s at each install, and that is read-only", husky)
	}
	if Mentions(args, "pnpm") && len(s.homes) > 0 {
		store := join(s.homes[0], ".local/share/pnpm")
		if s.stateAt(store) == ReadOnly && strings.Contains(s.readSettings(join(s.Workspace, "node_modules/.modules.yaml")), store+"/") {
			warnings.Add("add --writable "+store+", or run `pnpm install --force` under the profile", "node_modules comes from pnpm's store in %s, which is read-only", store)
		}
	}
	return warnings
}

// Mentions reports whether a command line, or a script in it, has one of the words or a path that ends in one.
func Mentions(args []string, words ...string) bool {
	for _, arg := range args {
		for word := range strings.FieldsFuncSeq(arg, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"`", r) }) {
			if slices.Contains(words, path.Base(word)) {
				return true
			}
		}
	}
	return false
}
