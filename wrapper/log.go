package wrapper

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// announce tells of a launch that is about to start.
func (p *plan) announce() {
	if p.profile.Everything {
		p.warnInherit.Do(func() { printWarning(fault.New("", "profile inherit passes the whole environment, secrets too")) })
	}
	for _, warning := range p.warnings {
		p.report(warning)
	}
	if p.logger == nil {
		return
	}
	var passed, dropped, inherited []string
	for _, d := range p.decisions {
		if d.Action == policy.Dropped {
			dropped = append(dropped, d.Name)
		} else {
			passed = append(passed, d.Name)
		}
	}
	slices.Sort(passed)
	slices.Sort(dropped)
	attrs := []any{
		"profile", p.profile.Name, "program", p.Path,
		"passed", strings.Join(passed, " "), "dropped", strings.Join(dropped, " "), "shield", p.shieldState(),
	}
	for _, d := range p.descriptors {
		inherited = append(inherited, strconv.Itoa(d.Number)+":"+string(d.Action))
	}
	if len(inherited) > 0 {
		attrs = append(attrs, "descriptors", strings.Join(inherited, " "))
	}
	if p.files.view != nil {
		attrs = append(attrs, "hidden", strings.Join(p.hiddenPaths(), " "))
	}
	p.logger.Info("launch", attrs...)
}

// logExit tells how a supervised launch ended.
func (p *plan) logExit(r *Result, duration time.Duration) {
	if len(r.Ended) > 0 {
		p.report(p.endedWarning(r.Ended))
	}
	if p.logger == nil {
		return
	}
	attrs := []any{"profile", p.profile.Name, "program", p.Path, "status", r.ExitCode, "duration", duration, "shielded", r.Shielded}
	if r.Signal != 0 {
		attrs = append(attrs, "signal", r.SignalName())
	}
	if r.TimedOut {
		attrs = append(attrs, "timed_out", true)
	}
	p.logger.Info("exit", attrs...)
}

func (p *plan) endedWarning(programs []string) *fault.Error {
	var names []string
	for _, name := range programs {
		if name == supervise.Unnamed {
			names = append(names, "processes that the system does not name")
		} else {
			names = append(names, strconv.Quote(name))
		}
	}
	hint := "to let that finish, use --leftovers wait; to leave a daemon running, --leftovers keep"
	if p.profile.Leftovers == "wait" {
		hint = "a time-out or a signal has cut the wait short"
	}
	return fault.New(hint, "ended what the child left running: %s", strings.Join(names, ", "))
}

// report prints a warning only where this process stands for the child. A library has its logger.
func (p *plan) report(warning *fault.Error) {
	if p.purpose == toExec {
		printWarning(warning)
	} else if p.logger != nil {
		p.logger.Warn(warning.Message, "profile", p.profile.Name, "program", p.Path, "hint", warning.Hint)
	}
}

func printWarning(warning *fault.Error) {
	text := "hermex: warning: " + warning.Message + "\n"
	if warning.Hint != "" {
		text += "hermex: hint: " + warning.Hint + "\n"
	}
	fmt.Fprint(os.Stderr, text)
}
