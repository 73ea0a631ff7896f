// Package learn finds what a command needs beyond a profile, by running it again and again.
package learn

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

const defaultTimeout = time.Minute

// A Search is one use of `hermex learn`.
type Search struct {
	Options    wrapper.Options
	Request    wrapper.Request
	MaxRuns    int
	SameOutput bool // working also means the standard output that the command gives with everything
	Secrets    Secrets
	Unhide     bool // hidden paths may be shown to the command
	Progress   io.Writer

	base      *wrapper.Wrapper
	runs      int
	reference *uint64 // the hash of that output
}

// finding is an answer that is no list of lines.
func finding(hint, format string, args ...any) error {
	return &wrapper.Error{Message: fmt.Sprintf(format, args...), Hint: hint, Status: cli.Finding}
}

func flaky() error {
	return finding("make it repeatable: each run must start from the same state, and with --same-output print no time or random value",
		"the command is flaky: the same environment gave different results")
}

func neverWorks(held, hidden []grant) error {
	hint := "see that it works without hermex, with no input and in time; deny, set and the shield stay in force here"
	if len(held) > 0 {
		hint = "if it needs a secret, hand it just that with --secrets=NAME,NAME; these were held back: " + names(held)
	}
	if len(hidden) > 0 {
		hint += "; if it needs a hidden path, --unhide tries these: " + names(hidden)
	}
	return finding(hint, "the command never works, not even with all that could be added")
}

// Run returns the manifest lines that make the command work. They are empty if it already does.
func (s *Search) Run(ctx context.Context) (string, error) {
	profile, err := s.Options.Manifest.Resolve(s.Options.Profiles, s.Options.Keys)
	if err != nil {
		return "", err
	}
	s.Request.Timeout = cmp.Or(profile.Timeout, defaultTimeout)
	w, err := wrapper.Open(s.Options)
	if err != nil {
		return "", err
	}
	e, err := w.Explain(s.Request)
	if err != nil && cli.AsError(err).Status == cli.Failed {
		return "", err
	}
	if s.base, err = w.Prefetch(ctx); err != nil { // or each run would ask for a passphrase
		return "", err
	}
	_, localeIsGiven := s.Options.Keys["locale"]
	pool, secrets := candidates(e, localeIsGiven)
	handed, held, err := s.Secrets.choose(secrets, s.Request.Argv[0])
	if err != nil {
		return "", err
	}
	if len(handed) > 0 {
		s.say("warning: --secrets hands these variables to the command: %s", names(handed))
	}
	paths, hidden := s.choosePaths(e)
	pool = slices.Concat(pool, handed, paths)
	s.say("this runs the command again and again, side effects and all: up to %d times, each for up to %v", s.MaxRuns, s.Request.Timeout)

	works := func(grants []grant) (bool, error) { return s.try(ctx, grants) }
	needed, err := s.find(pool, works)
	switch {
	case err != nil:
		return "", err
	case needed == nil:
		return "", neverWorks(held, hidden)
	case len(needed) == 0:
		s.say("the command already works under profile %s", profile.Name)
		return "", nil
	}
	if needed, err = narrow(needed, e.Paths, works); err != nil {
		return "", err
	}
	if covered := withBuiltIns(needed, handed, s.Options.Manifest.Names()); !slices.Equal(covered, needed) {
		if ok, _ := works(covered); ok { // out of runs, the names themselves will do
			needed = covered
		}
	}
	s.warnOfWritable(needed, e.Paths)
	s.say("found in %d runs; add this to a profile that builds on %s:", s.runs, profile.Name)
	return manifestLines(needed)
}

// find returns nil if nothing helps, and an empty list if nothing is needed. Each answer is confirmed by further runs.
func (s *Search) find(pool []grant, works func([]grant) (bool, error)) ([]grant, error) {
	expect := func(want bool, grants []grant) error {
		ok, err := works(grants)
		if err == nil && ok != want {
			return flaky()
		}
		return err
	}
	// With SameOutput the first run must be the one with everything. Otherwise the profile goes
	// first, so that a command which already works is never given more.
	if s.SameOutput {
		if ok, err := works(pool); err != nil {
			return nil, err
		} else if !ok {
			return nil, expect(false, pool)
		}
	}
	switch ok, err := works(nil); {
	case err != nil:
		return nil, err
	case ok:
		return []grant{}, cmp.Or(expect(true, nil), expect(true, nil))
	}
	switch ok, err := works(pool); {
	case err != nil:
		return nil, err
	case !ok && s.SameOutput, ok && len(pool) == 0:
		return nil, flaky()
	case !ok:
		return nil, cmp.Or(expect(false, pool), expect(false, nil))
	}
	needed, err := minimize(pool, works)
	// Not in strict turns, or a command that works every other time would pass.
	for _, want := range []bool{true, true, false, false, true} {
		if err != nil {
			return nil, err
		}
		if want {
			err = expect(true, needed)
		} else {
			err = expect(false, nil)
		}
	}
	return needed, err
}

// try runs the command once. Its output is never shown: it could hold values.
func (s *Search) try(ctx context.Context, grants []grant) (bool, error) {
	if s.runs >= s.MaxRuns {
		return false, finding("raise --max-runs", "there is no answer after %d runs", s.runs)
	}
	s.runs++
	w, err := s.base.With(addKeys(map[string]any{}, grants))
	if err != nil {
		return false, err
	}
	stdout, req := fnv.New64a(), s.Request
	req.Stdout, req.Stderr = stdout, io.Discard
	result, err := w.Run(ctx, req)
	if err != nil && cli.AsError(err).Status == cli.Failed {
		return false, err
	}

	outcome := "works"
	switch sum := stdout.Sum64(); {
	case result == nil:
		outcome = "fails: " + cli.AsError(err).Message
	case result.Err() != nil:
		outcome = "fails: " + result.Err().Error()
	case s.SameOutput && s.reference == nil:
		s.reference = &sum
	case s.SameOutput && *s.reference != sum:
		outcome = "fails: its output differs"
	}
	s.say("run %d, with %d of the candidates: %s", s.runs, len(grants), outcome)
	return outcome == "works", nil
}

func (s *Search) say(format string, args ...any) {
	fmt.Fprintf(s.Progress, "hermex: "+format+"\n", args...)
}
