//go:build !linux

package launch

import (
	"errors"
	"runtime"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

const noDeputyKeeper = "that takes Linux"

// canBecome is false where a secret needs a parent to feed it, and on Windows, which has no exec.
func canBecome(_ *profile.Profile, hasInput bool) bool { return !hasInput && runtime.GOOS != "windows" }

// These two are never called.
func becomeInput(*source.Secret, source.Set) error { return errors.ErrUnsupported }
func becomeByTrampoline(*child.Spec) error         { return errors.ErrUnsupported }

func nextMark(*plan.Plan, string) (uint64, error) { return 0, nil }
func leaveMark(uint64)                            {}
func holdsLock(int) bool                          { return false }
func stderrIsJournal(string) bool                 { return false }
