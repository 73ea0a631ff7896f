package launch

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// ForExec is the way in which this process hands itself over: in place if nothing needs a parent, and else as the child's deputy.
func ForExec(s Setup) Setup {
	p := s.Profile
	// There is nothing to redact on a terminal. But that is where files are saved while a child runs, so hermex stays for its paths.
	mends := p.Redact && profile.HasView(p)
	if p.Redact && osfile.IsTerminal(os.Stdout) && osfile.IsTerminal(os.Stderr) {
		rest := *p
		rest.Redact, p = false, &rest
	}
	needsNoParent := s.Timeout == 0 && p.Timeout == 0 && profile.Unmet(p, way.InPlace) == ""
	hasInput := s.Secret != nil || p.StdinFile != "" || p.StdinCredential != ""

	s.Way = plan.Way{Here: true, InPlace: true}
	if s.deputy = !needsNoParent || mends || !canBecome(p, hasInput); s.deputy {
		s = supervised(s, noDeputyKeeper)
		if needsNoParent { // the profile does not ask for a parent, so this one ends nothing, as after an exec
			s.leftovers = "keep"
		}
		// Without a keeper it shares its group with the child, and so cannot end that group.
		if s.noKeeper != "" && runtime.GOOS != "windows" && p.Leftovers != "" && p.Leftovers != "keep" {
			s.refuse(needsKeeper(s, "leftovers"))
		}
	}
	s.Way.Streams, s.Way.Guess, s.Way.Argv0 = []int{0, 1, 2}, s.guess, s.Argv0
	s.Way.Journal = profile.HasNetwork(p) && stderrIsJournal(environ.Get(s.Environ, "JOURNAL_STREAM"))
	if command := s.Manifest.Command; len(command) > 0 && len(s.Argv) > 0 && s.Argv[0] == command[0] {
		wrapper, mark, vet := s.Manifest.File, new(uint64), s.Way.Vet
		if s.Way.Wrapper, s.mark = wrapper, mark; vet == nil { // only Linux has the marks, and only other systems a group
			s.Way.Vet = func(p *plan.Plan) (err error) { *mark, err = nextMark(p, wrapper); return err }
		}
	}
	if s.Fake != nil {
		s.Way = plan.Way{Refusal: fault.New("use Run in code that a fake is to test", "Exec would end the test's process")}
	} else if hasInput {
		_, err := chooseInputFile(s.Set)
		s.refuse(err)
	}
	return s
}

// guess keeps a descriptor that the caller evidently means the child to have. It keeps none behind
// the shield, where the command may be a model's.
func (s Setup) guess(fd int, inArguments, shielded bool, warnings *fault.Warnings) plan.Descriptor {
	keep := fmt.Sprint("add --keep-fd ", fd)
	switch {
	case inArguments && shielded:
		warnings.Add(keep, "descriptor %d is closed behind the shield, although an argument names it", fd)
		return plan.Dropped(fd, "an argument names it, but the shield is on")
	case inArguments:
		return plan.Kept(fd, "an argument names it")
	case !holdsLock(fd):
		return plan.Dropped(fd, "nothing names it")
	case !shielded:
		return plan.Kept(fd, "it holds a lock")
	case !s.deputy:
		warnings.Add(keep+", or a timeout, with which hermex stays and holds it",
			"descriptor %d is closed behind the shield, and its lock goes unless another process shares it", fd)
		return plan.Dropped(fd, "it holds a lock, but the shield is on")
	}
	return plan.Dropped(fd, "hermex holds its lock until the child ends")
}

// chooseInputFile returns "" if the secret for standard input can be a file in memory, and else falls back on its own file.
func chooseInputFile(set source.Set) (string, error) {
	if err := osfile.CheckMemory(); err != osfile.ErrNoMemoryFile {
		return "", err
	}
	from, err := set.Input()
	if err == nil && (!from.Regular || paths.Within(from.Path, "/proc")) {
		err = fault.New("allow it in the unit's SystemCallFilter=, or give the secret in a regular file",
			"cannot put the secret on standard input: %v", osfile.ErrNoMemoryFile)
	}
	return from.Path, err
}

// Exec takes a plan that was made for [ForExec]. It returns only if nothing started.
func Exec(r Ready) (err error) {
	s, streams := r.Setup, Streams{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	warnOfSkipped(r.Plan, s)
	if s.mark != nil && *s.mark != 0 {
		leaveMark(*s.mark)
	}
	if secret := r.Values.Stdin; secret != nil && s.noKeeper != "" {
		streams.Stdin = secret.Reader()
	} else if secret != nil {
		err = becomeInput(secret, s.Set) // so that nothing has to feed it
	}
	var deputy *supervise.Deputy
	if err == nil && s.deputy {
		deputy, err = supervise.Catch(func(name string) string { return environ.Get(s.Environ, name) })
	} else if err == nil {
		err = become(r)
	}
	if err != nil {
		_ = r.Release() // the first error says more
		return err
	}
	process, err := newProcess(r, streams)
	if err != nil {
		return err
	}
	process.deputy = deputy
	process.run()
	return exitAs(process.Wait())
}

// become execs in place. It returns only on failure.
func become(r Ready) error {
	if _, err := r.Plan.Settings().Homes.Make(); err != nil {
		return err
	}
	announce(r)
	spec := r.Plan.Spec()
	if spec.View.NeedsOneThread() {
		return becomeByTrampoline(&spec)
	}
	return diagnose.Start(&spec, child.Become(&spec))
}

// exitAs ends this process as the child has ended. It returns only if there was none.
func exitAs(result *Result, err error) error {
	if result == nil {
		return err
	}
	// The child learns of a reader that has left, as it would without hermex.
	if errors.Is(err, syscall.EPIPE) {
		err = nil
	}
	if err != nil { // the child has run, so its status is the one that counts
		printWarning(fault.From(err))
	}
	switch {
	case result.TimedOut:
		os.Exit(fault.TimedOut)
	case result.Signal != 0:
		supervise.Die(result.Signal)
	case result.ExitCode == 0 && errors.Is(err, supervise.ErrOutput):
		os.Exit(1) // without hermex the child's own write would have failed
	}
	os.Exit(result.ExitCode)
	return nil
}

// Surrender lets signals end this process as they would any other. Its result is for an Exec that
// has failed: it puts back the handlers, and the environment that a deputy has cleared.
func Surrender() (undo func()) {
	env, restoreSignals := os.Environ(), supervise.Surrender()
	return func() {
		restoreSignals()
		for _, entry := range env {
			name, value, _ := strings.Cut(entry, "=")
			_ = os.Setenv(name, value) // what cannot be set could not be read either
		}
	}
}

// TakeEnviron returns this process's environment and then clears it, in /proc too.
func TakeEnviron() []string {
	env := append([]string{}, os.Environ()...)
	os.Clearenv()
	supervise.WipeEnviron()
	return env
}
