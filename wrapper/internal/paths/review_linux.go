package paths

import (
	"maps"
	"os"
	"slices"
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
