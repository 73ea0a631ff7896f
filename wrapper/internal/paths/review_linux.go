package paths

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// This file tells, when a launch has ended, where the protections have got in the way of its work.

// review returns what a launch would now be warned of, and this one was not.
func review(s *survey, began time.Time, later *Watch, status int) (warnings fault.Warnings) {
	const gitDied = 128
	for _, t := range s.trees {
		if status == gitDied && t.obstacle != "" && Within(s.Workspace, t.top) {
			warnOfRemoved(&s.scene, t, began, &warnings)
		}
	}
	usedGit := func(t *workTree) bool { // it makes a lock file for every change; some file systems count in whole seconds
		info, err := os.Stat(t.folder)
		return err == nil && info.ModTime().After(began.Add(-2*time.Second))
	}
	if !slices.ContainsFunc(s.trees, usedGit) {
		return warnings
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

// warnOfRemoved is for a git that removes files and then stops at a protection, with no hook or filter in between.
func warnOfRemoved(s *scene, t *workTree, began time.Time, warnings *fault.Warnings) {
	var gone []string
	for e, err := range t.entries(s.resolver) {
		if err != nil || e.Ignored {
			continue
		}
		for file, depth := join(t.top, string(e.Path)), 0; ; file, depth = parent(file), depth+1 { // git also removes a folder that it has emptied
			if info, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
				if err == nil && depth > 0 && info.ModTime().After(began.Add(-2*time.Second)) {
					gone = append(gone, join(t.top, string(e.Path)))
				}
				break
			}
		}
	}
	if gone != nil {
		warnings.Add("`git restore` brings a file back without its uncommitted edits, so first save it from an editor that has it open; "+
			"then repeat the command outside hermex, or with --writable "+t.obstacle,
			"git has failed, and %s is gone: it may have removed that before it stopped at %s, which it cannot change", enumerate(slices.Compact(gone)), t.obstacle)
	}
}
