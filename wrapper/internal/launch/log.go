package launch

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Log is where one launch tells of itself. It does not change, so the proxy's goroutine can share it.
type Log struct {
	logger   *slog.Logger // may be nil
	prints   bool         // this process is the child's deputy, or becomes the child
	about    []any        // the attributes of a warning
	scrubber func() func(string) string
	waiting  *waiting
}

// NewLog returns that of a launch. Its messages hold none of the secrets.
func NewLog(s Setup, values source.Values) Log {
	untrusted := maps.Clone(s.Untrusted) // the caller of Start may change its own
	scrubber := sync.OnceValue(func() func(string) string { return source.Scrubber(values, untrusted) })
	return Log{s.Logger, s.deputy || s.Way.InPlace, []any{"profile", s.Profile.Name}, scrubber, new(waiting)}
}

// of returns the Log for the time after the plan.
func (l Log) of(p *plan.Plan) Log {
	l.about = slices.Concat(l.about, []any{"program", p.Spec().Path})
	return l
}

// Warn prints a warning only where this process takes the child's place. A library has its logger.
func (l Log) Warn(warning *fault.Error) {
	if l.prints {
		l.waiting.print(warning)
	} else if l.logger != nil {
		l.logger.With(l.about...).Warn(warning.Message, "hint", warning.Hint)
	}
}

// Notice is Warn for a text in which the child has chosen a name.
func (l Log) Notice(warning *fault.Error) { l.Warn(l.scrub(warning)) }

// Scrub takes the secrets out of a text.
func (l Log) Scrub(text string) string { return l.scrubber()(text) }

func (l Log) scrubAll(texts []string) (list []string) {
	for _, text := range texts {
		list = append(list, l.Scrub(text))
	}
	return list
}

// waiting holds the warnings that would draw over a child's screen.
type waiting struct {
	mu    sync.Mutex
	holds bool
	list  fault.Warnings
}

func (w *waiting) print(warning *fault.Error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.holds {
		w.list.Add(warning.Hint, "%s", warning.Message)
	} else {
		printWarning(warning)
	}
}

func hasTerminal() bool { return osfile.IsTerminal(os.Stdout) && osfile.IsTerminal(os.Stderr) }

// holdBack is for the time in which a child runs.
func (l Log) holdBack() (release func()) {
	w := l.waiting
	holds := l.prints && hasTerminal()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.holds = holds
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, warning := range w.list {
			printWarning(warning)
		}
		w.holds, w.list = false, nil
	}
}

func (l Log) scrub(warning *fault.Error) *fault.Error {
	return fault.New(l.Scrub(warning.Hint), "%s", l.Scrub(warning.Message))
}

func printWarning(warning *fault.Error) {
	text := "hermex: warning: " + fault.Printable(warning.Message) + "\n"
	if warning.Hint != "" {
		text += "hermex: hint: " + fault.Printable(warning.Hint) + "\n"
	}
	// Go would end this process if the reader has left, and the child's status would be lost.
	stderr, err := osfile.Duplicate(os.Stderr)
	if err == nil {
		defer stderr.Close()
	}
	fmt.Fprint(cmp.Or(stderr, os.Stderr), text)
}

// Request gets only failures where there is no logger. Many clients show nothing of one but its
// status. The child chooses the host, which may be a secret's value.
func (l Log) Request(e standin.Event) {
	if l.logger == nil {
		l.Notice(fault.New(e.Problem.Hint, "the proxy for secrets with hosts: %s", e.Problem.Message))
		return
	}
	attrs := []any{"host", l.Scrub(e.Host), "method", e.Method, "status", e.Status, "secrets", strings.Join(e.Secrets, " ")}
	if e.Problem == nil {
		l.logger.Info("request", attrs...)
	} else {
		l.logger.Warn("request", append(attrs, "problem", l.Scrub(e.Problem.Message), "hint", l.Scrub(e.Problem.Hint))...)
	}
}

// announce tells of a launch that is about to start.
func announce(r Ready) {
	p, l := r.Plan, r.Log.of(r.Plan)
	if p.Settings().Everything {
		r.Setup.WarnOfInherit.Do(func() { printWarning(fault.New("", "profile inherit passes the whole environment, secrets too")) })
	}
	for _, warning := range p.Warnings() {
		l.Warn(warning)
	}
	if welcome := p.Settings().Welcome; l.prints && welcome != "" {
		if fmt.Fprint(os.Stderr, welcome); hasTerminal() {
			time.Sleep(2 * time.Second) // to be read, before the agent takes the screen
		}
	}
	if l.logger == nil {
		return
	}
	var passed, dropped, inherited []string
	for _, d := range p.Decisions() {
		if d.Action == policy.Dropped {
			dropped = append(dropped, d.Name)
		} else {
			passed = append(passed, d.Name)
		}
	}
	slices.Sort(passed)
	slices.Sort(dropped)
	attrs := append(slices.Clip(l.about), "passed", strings.Join(passed, " "), "dropped", strings.Join(dropped, " "), "shield", p.Settings().Shield)
	for _, d := range p.Descriptors() {
		inherited = append(inherited, strconv.Itoa(d.Number)+":"+string(d.Action))
	}
	if len(inherited) > 0 {
		attrs = append(attrs, "descriptors", strings.Join(inherited, " "))
	}
	if entries := p.Paths(); entries != nil {
		var hidden []string
		for _, e := range entries {
			if e.Exists && e.State == paths.Hidden {
				hidden = append(hidden, e.Path)
			}
		}
		attrs = append(attrs, "hidden", strings.Join(hidden, " "))
	}
	l.logger.Info("launch", attrs...)
}

// exit tells how a supervised launch ended.
func (l Log) exit(p *plan.Plan, r *Result, duration time.Duration) {
	if len(r.Ended) > 0 {
		l.of(p).Warn(endedWarning(r.Ended, p.Settings().Leftovers, p.Spec().Network))
	}
	if l.logger == nil {
		return
	}
	attrs := slices.Concat(l.of(p).about, []any{"status", r.ExitCode, "duration", duration, "shielded", r.Shielded})
	if r.Signal != 0 {
		attrs = append(attrs, "signal", signals.Name(r.Signal))
	}
	if r.TimedOut {
		attrs = append(attrs, "timed_out", true)
	}
	l.logger.Info("exit", attrs...)
}

func endedWarning(programs []string, leftovers string, hasNetwork bool) *fault.Error {
	var names []string
	for _, name := range programs {
		if name == supervise.Unnamed {
			names = append(names, "processes that the system does not name")
		} else {
			names = append(names, strconv.Quote(name))
		}
	}
	hint := "to let that finish, use --leftovers wait; to leave a daemon running, --leftovers keep"
	if leftovers == "wait" {
		hint = "a time-out or a signal has cut the wait short"
	} else if hasNetwork {
		hint = "to let that finish, use --leftovers wait; nothing can outlive its network"
	}
	return fault.New(hint, "ended what the child left running: %s", strings.Join(names, ", "))
}
