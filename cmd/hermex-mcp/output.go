package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// An output is the result of exec, job_read and job_stop.
type output struct {
	Job     string `json:"job,omitempty" jsonschema:"the id of a job"`
	Running *bool  `json:"running,omitempty" jsonschema:"whether the job still runs"`
	ending
	Stdout   string `json:"stdout" jsonschema:"bytes that are not UTF-8 appear as U+FFFD"`
	Stderr   string `json:"stderr"`
	TimedOut bool   `json:"timed_out"`
	Cut      bool   `json:"cut" jsonschema:"the middle of stdout or stderr was left out, at a marked place"`
	Shielded bool   `json:"shielded" jsonschema:"the command could not read other processes"`
	Warning  string `json:"warning,omitempty" jsonschema:"what went wrong after the command had started, or what it was not protected from"`
}

type ending struct {
	ExitCode *int   `json:"exit_code,omitempty" jsonschema:"absent if a signal killed the command, or it still runs"`
	Signal   string `json:"signal,omitempty" jsonschema:"the signal that killed the command, such as SIGTERM"`
}

func endingOf(result *wrapper.Result) ending {
	if result.Signal != 0 {
		return ending{Signal: result.SignalName()}
	}
	return ending{ExitCode: &result.ExitCode}
}

// warn adds lines to the warning.
func (o *output) warn(lines ...string) {
	o.Warning = strings.TrimPrefix(strings.Join(append([]string{o.Warning}, lines...), "\n"), "\n")
}

// warnIfLowered says that a call has asked for more time than it can have.
func (o *output) warnIfLowered(name string, seconds float64, most time.Duration, hint string) {
	if seconds > most.Seconds() {
		o.warn(cli.Errorf(hint, "%s was lowered to the maximum of %g", name, most.Seconds()).Error())
	}
}

// A warner adds to a result what the model should know of how its command ran.
type warner struct {
	shield     string // as the plan has it
	leftovers  string // as the profile has it
	enableJobs bool
	caveats    []string
}

// finish records how a command has ended.
func (w warner) finish(out *output, result *wrapper.Result, err error) {
	out.ending, out.TimedOut, out.Shielded = endingOf(result), result.TimedOut, result.Shielded
	if err != nil {
		out.warn(err.Error())
	}
	for _, warning := range slices.Concat(result.PathWarnings, result.NetworkWarnings) {
		out.warn(warning.Error())
	}
	if waited := out.Job != "" && w.leftovers != "end"; len(result.Ended) > 0 && !waited {
		out.warn(fmt.Sprintf("ended what the command left running: %q (hint: %s)", result.Ended, w.backgroundHint("wait for it inside the command")))
	}
}

// backgroundHint says how to keep something running for longer than a call.
func (w warner) backgroundHint(otherwise string) string {
	if w.enableJobs {
		return `to keep a command running, call exec with "background": true, and without & or nohup`
	}
	return otherwise + "; exec takes background only if the operator gives --enable-jobs"
}

// shielded is for a job that has no result yet.
func (w warner) shielded() bool { return w.shield == "on" }

// addCaveats says what the command was not protected from.
func (w warner) addCaveats(out *output) {
	if !out.Shielded {
		why, hint := "the profile leaves it off", "the operator can raise it with --shield auto, or with -p agent"
		if w.shield != "off" {
			why, hint = "it is "+w.shield, "it needs Linux 5.19 or later with Landlock"
		}
		out.warn(cli.Errorf(hint, "the shield is down, so a command can read the keys of this user's other processes: %s", why).Error())
	}
	out.warn(w.caveats...)
}
