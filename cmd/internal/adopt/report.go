package adopt

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A report says what becomes of one server.
type report struct {
	title       string
	whyLeft     string // empty unless it is left alone
	profileName string
	sealed      bool
	private     bool     // it is sealed, and has a private home too
	fresh       bool     // it was not adopted before
	same        bool     // this run changes nothing for it
	lines       []string // what it gets
	writes      []string // all that it may write, in words that hold no value
	notes       []string // what its user should know
}

const mayWrite = "may write"

func (r *report) say(label string, words []string) {
	if len(words) > 0 {
		r.lines = append(r.lines, fmt.Sprintf("%-10s%s", label, cli.Printable(strings.Join(words, ", "))))
	}
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, cli.Printable(fmt.Sprintf(format, args...)))
}

// print has a copy, since of an unchanged server only the paths are worth repeating.
func (r report) print(out io.Writer) {
	switch {
	case r.whyLeft != "":
		fmt.Fprintf(out, "%s: left alone, since %s\n", r.title, r.whyLeft)
	case r.fresh:
		fmt.Fprintf(out, "%s: profile %s\n", r.title, r.profileName)
	case r.same:
		fmt.Fprintf(out, "%s: profile %s, unchanged\n", r.title, r.profileName)
		r.lines = nil
		r.say(mayWrite, r.writes)
	default:
		fmt.Fprintf(out, "%s: profile %s, updated\n", r.title, r.profileName)
	}
	for _, line := range r.lines {
		fmt.Fprintln(out, " ", line)
	}
	for _, note := range r.notes {
		fmt.Fprintln(out, "  warning:", note)
	}
}

// A summary is all that the user is told of a plan.
type summary struct {
	reports []*report // one for each server
	notes   []string  // about the whole
}

func (s *summary) hasFresh() bool {
	return slices.ContainsFunc(s.reports, func(r *report) bool { return r.fresh })
}

// note says something about the whole, once.
func (s *summary) note(format string, args ...any) {
	if text := cli.Printable(fmt.Sprintf(format, args...)); !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}

func (s *summary) print(out io.Writer) {
	for _, r := range s.reports {
		r.print(out)
	}
	for _, note := range s.notes {
		fmt.Fprintln(out, "warning:", note)
	}
	if s.hasFresh() {
		fmt.Fprintln(out, "A server no longer inherits the client's other variables, such as a key that your shell exports.")
	}
	if slices.ContainsFunc(s.reports, func(r *report) bool { return r.sealed && !r.private && !r.same }) {
		fmt.Fprintln(out, "A sealed server cannot read the usual key files. In your home it writes only where it is told above, in its working directory and in its cache.")
	}
	if slices.ContainsFunc(s.reports, func(r *report) bool { return r.private && !r.same }) {
		fmt.Fprintln(out, "A private server sees of your home only its working directory, your toolchains and what is listed above. It no longer sees logins and data that it kept there.")
		fmt.Fprintln(out, "Log in again, or add their paths to writable or read_only in its profile.")
	}
}
