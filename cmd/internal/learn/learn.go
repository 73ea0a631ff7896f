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

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

const defaultTimeout = time.Minute

// A Search is one use of `hermex learn`.
type Search struct {
	MaxRuns    int
	SameOutput bool // working also means the standard output that the command gives with everything
	Secrets    Secrets
	Unhide     bool // hidden paths may be shown to the command
	Progress   io.Writer

	base      *wrapper.Wrapper
	request   wrapper.Request
	runs      int
	reference *uint64  // the hash of that output
	refused   []string // by the network, in the last run
	err       error    // what has ended the search; no run follows it
}

// finding is an answer that is no list of lines.
func finding(hint, format string, args ...any) error {
	return &wrapper.Error{Message: fmt.Sprintf(format, args...), Hint: hint, Status: cli.Finding}
}

func (s *Search) noteFlaky() {
	s.err = cmp.Or(s.err, finding("make it repeatable: each run must start from the same state, and with --same-output print no time or random value",
		"the command is flaky: the same environment gave different results"))
}

func (s *Search) neverWorks(held, hidden []grant) error {
	hint := "see that it works without hermex, with no input and in time; deny, set and the shield stay in force here"
	if len(held) > 0 {
		hint = "if it needs a secret, hand it just that with --secrets=NAME,NAME; these were held back: " + names(held)
	}
	if len(hidden) > 0 && !s.Unhide {
		hint += "; if it needs a hidden path, --unhide tries these: " + names(hidden)
	}
	return finding(hint, "the command never works, not even with all that could be added")
}

// Run returns the manifest lines that make the command work. They are empty if it already does.
func (s *Search) Run(ctx context.Context, w cli.Opened, command []string) (string, error) {
	profile := w.Profile()
	s.request = wrapper.Request{Argv: command, Env: w.Untrusted, Timeout: cmp.Or(profile.Timeout, defaultTimeout)}
	e, err := w.Explain(s.request)
	if err != nil && cli.AsError(err).Status == cli.Failed {
		return "", err
	}
	if s.base, err = w.Prefetch(ctx); err != nil { // or each run would ask for a passphrase
		return "", err
	}
	_, localeIsGiven := w.Options.Keys["locale"]
	pool, secrets := candidates(e, localeIsGiven)
	handed, held, err := s.Secrets.choose(secrets, command[0])
	if err != nil {
		return "", err
	}
	if len(handed) > 0 {
		s.say("warning: --secrets hands these variables to the command: %s", names(handed))
	}
	pool = append(pool, handed...)
	paths, hidden := s.choosePaths(e.Paths)
	s.say("this runs the command again and again, side effects and all: up to %d times, each for up to %v", s.MaxRuns, s.request.Timeout)

	works := func(grants []grant) bool { return s.try(ctx, grants) }
	if e.Network != nil {
		pool = append(pool, s.findHosts(slices.Concat(pool, paths), works)...)
	}
	// A path that the command makes in one run may be hidden in the next.
	hidesMore := func() bool {
		before := hidden
		e, _ = w.Explain(s.request)
		hidden = pathGrants(e.Paths, "hidden", "read_only")
		return !slices.Equal(hidden, before)
	}
	needed, helps := s.find(slices.Concat(pool, paths), works, hidesMore)
	if !helps && s.err == nil && s.Unhide && len(hidden) > 0 {
		s.say("warning: reading is not enough, so --unhide now lets the command change these paths: %s", names(hidden))
		paths = slices.Concat(pathGrants(e.Paths, "read-only", "writable"), hidden, pathGrants(e.Paths, "hidden", "writable"))
		needed, helps = s.find(slices.Concat(pool, paths), works, hidesMore)
	}
	needed = narrow(needed, e.Paths, works)
	switch {
	case s.err != nil:
		return "", s.err
	case !helps:
		return "", s.neverWorks(held, hidden)
	case len(needed) == 0:
		s.say("the command already works under profile %s", profile.Name)
		return "", nil
	}
	// Out of runs, the names themselves will do.
	if covered := withBuiltIns(needed, handed, w.Options.Manifest.Names()); !slices.Equal(covered, needed) && works(covered) {
		needed = covered
	}
	s.warnOfWritable(needed, e.Paths)
	s.say("found in %d runs; add this to a profile that builds on %s:", s.runs, profile.Name)
	lines, err := toml.Marshal(asKeys(needed))
	return string(lines), err
}

// find returns what is needed, and whether anything helps. Each answer is confirmed by further runs.
func (s *Search) find(pool []grant, works func([]grant) bool, hidesMore func() bool) (needed []grant, helps bool) {
	expect := func(want bool, grants []grant) {
		if works(grants) != want {
			s.noteFlaky()
		}
	}
	// With SameOutput the first run must be the one with everything. Otherwise the profile goes
	// first, so that a command which already works is never given more.
	if s.SameOutput && !works(pool) {
		expect(false, pool)
		return nil, false
	}
	if works(nil) {
		expect(true, nil)
		expect(true, nil)
		return nil, true
	}
	switch ok := works(pool); {
	case s.SameOutput && !ok && hidesMore():
		return nil, false
	case !ok && s.SameOutput, ok && len(pool) == 0:
		s.noteFlaky()
		return nil, false
	case !ok:
		expect(false, pool)
		expect(false, nil)
		return nil, false
	case hidesMore() && !works(pool):
		return nil, false
	}
	needed = minimize(pool, works)
	// Not in strict turns, or a command that works every other time would pass.
	expect(true, needed)
	expect(true, needed)
	expect(false, nil)
	expect(false, nil)
	expect(true, needed)
	return needed, true
}

// try runs the command once, unless the search has ended. Its output is never shown: it could hold values.
func (s *Search) try(ctx context.Context, grants []grant) (works bool) {
	if s.err != nil {
		return false
	}
	if s.runs >= s.MaxRuns {
		s.err = finding("raise --max-runs", "there is no answer after %d runs", s.runs)
		return false
	}
	s.runs++
	w, err := s.base.With(asKeys(grants))
	if err != nil {
		s.err = err
		return false
	}
	stdout, req := fnv.New64a(), s.request
	req.Stdout, req.Stderr = stdout, io.Discard
	result, err := w.Run(ctx, req)
	if err != nil && cli.AsError(err).Status == cli.Failed {
		s.err = err
		return false
	}

	if s.refused = nil; result != nil {
		s.refused = result.Refused
	}
	var outcome string
	switch sum := stdout.Sum64(); {
	case result == nil:
		outcome = "fails: " + cli.AsError(err).Message
	case result.Err() != nil:
		outcome = "fails: " + result.Err().Error()
	case s.SameOutput && s.reference != nil && *s.reference != sum:
		outcome = "fails: its output differs"
	default:
		outcome, works, s.reference = "works", true, &sum
	}
	s.say("run %d, with %d of the candidates: %s", s.runs, len(grants), outcome)
	return works
}

func (s *Search) say(format string, args ...any) {
	fmt.Fprintf(s.Progress, "hermex: "+format+"\n", args...)
}
