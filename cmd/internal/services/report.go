package services

import (
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// The states of a service. Removed is only in the report of a change.
const (
	Current      = "current"
	NeedsApply   = "apply"
	NeedsRestart = "restart"
	Stale        = "stale"
	Broken       = "broken"
	Removed      = "removed"
)

// A Service is one line of a report.
type Service struct {
	Name    string   `json:"name"`
	Profile string   `json:"profile"`
	Source  string   `json:"source"` // "services", or "unit" for a drop-in of that command
	State   string   `json:"state"`
	Reason  string   `json:"reason"`
	Hint    string   `json:"hint"`
	Restart []string `json:"restart"` // the units that run as they were started before a change
}

// An Exposure is a service that is not wrapped, with its variables that look like secrets.
type Exposure struct {
	Name      string   `json:"name"`
	Variables []string `json:"variables"`
}

// A Report is what a command has found. With Errors, it has changed nothing.
type Report struct {
	Services         []Service
	Unwrapped        []Exposure
	Errors, Warnings []*wrapper.Error
}

func (r *Report) warn(list ...*wrapper.Error) {
	for _, w := range list {
		if !slices.ContainsFunc(r.Warnings, func(old *wrapper.Error) bool { return old.Message == w.Message }) {
			r.Warnings = append(r.Warnings, w)
		}
	}
}

func (s *Service) broken(err error, outcome string) {
	s.State, s.Reason, s.Hint = Broken, cli.AsError(err).Message+outcome, cli.AsError(err).Hint
}

func (s *Service) waits(reason string) {
	s.State, s.Reason, s.Hint = NeedsApply, reason, "run `hermex services apply`"
}
