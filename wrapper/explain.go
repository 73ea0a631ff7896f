package wrapper

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// An Explanation is what a launch would do. Of the values it holds only PATH and the locale.
type Explanation struct {
	Manifest  string            `json:"manifest"` // empty for none
	Profile   string            `json:"profile"`
	Variables []policy.Decision `json:"variables"` // sorted by name
	Path      []string          `json:"path"`
	Locale    string            `json:"locale"`            // the child's LC_ALL, if it has one
	Shield    string            `json:"shield"`            // "on", "off", or "unavailable: " and why
	Program   string            `json:"program,omitempty"` // the file that would run

	Absent      []string     `json:"absent"`      // names that the operator allows, and that the caller does not have
	Descriptors []Descriptor `json:"descriptors"` // those that this process inherited, above the standard streams
	Paths       []PathRule   `json:"paths"`       // what hide, read_only and writable name, sorted
	Warnings    []*Error     `json:"-"`           // what would work, but maybe not as meant

	Hosts map[string][]string `json:"hosts,omitempty"` // by secret, for those that the child gets a stand-in for
}

// A Descriptor says what happens to an inherited descriptor, and why.
type Descriptor struct {
	Number int           `json:"number"`
	Action policy.Action `json:"action"` // kept or dropped
	Rule   string        `json:"rule"`
	Hint   string        `json:"hint"` // how to change it; may be empty
}

// A PathRule says how the child sees a path and all below it, and why.
type PathRule struct {
	Path    string `json:"path"`  // absolute and without links, or a pattern that matches nothing
	State   string `json:"state"` // "hidden", "read-only" or "writable"
	Exists  bool   `json:"exists"`
	BuiltIn bool   `json:"built_in"` // the rule is one of profile sealed
	Rule    string `json:"rule"`
	Hint    string `json:"hint"` // how to change it; may be empty
}

// Explain is a dry run of [Wrapper.Start] and [Wrapper.Run]. The request needs no command. The
// error is the one that the launch would fail with; the Explanation is there even then. It runs no
// secret's command and reads no pipe.
func (w *Wrapper) Explain(req Request) (*Explanation, error) { return w.explain(req, toStart) }

// ExplainExec is [Wrapper.Explain] for [Wrapper.Exec], which also keeps the descriptors that an
// argument names or that hold a lock.
func (w *Wrapper) ExplainExec(req Request) (*Explanation, error) { return w.explain(req, toExec) }

func (w *Wrapper) explain(req Request, purpose purpose) (*Explanation, error) {
	p, err := w.plan(order{req: req, purpose: purpose, explaining: true, withoutCommand: len(req.Argv)+len(req.Execline)+len(req.Sh) == 0})
	if err == nil && p.fetches() && p.here() {
		err = p.newFetcher(context.Background(), true).fetchAll() // the values go with the plan
	}
	e := &Explanation{
		Manifest:    w.manifest.File,
		Profile:     w.profile.Name,
		Variables:   append([]policy.Decision{}, p.decisions...),
		Path:        append([]string{}, filepath.SplitList(getenv(p.Env, "PATH"))...),
		Locale:      getenv(p.Env, "LC_ALL"),
		Shield:      p.shieldState(),
		Absent:      p.absent(),
		Descriptors: append([]Descriptor{}, p.descriptors...),
		Paths:       p.pathRules(),
		Hosts:       p.hosts(),
	}
	if p.missing == nil {
		e.Program = p.Path
	}
	p.warnOfPinned()
	p.warnOfLocale()
	if err == nil && p.pending() && p.here() {
		p.warn("explain it with a regular file in its place", "an env file is a pipe, which is not read here, so its variables are missing")
	}
	e.Warnings = public(p.warnings)
	slices.SortFunc(e.Variables, func(a, b policy.Decision) int { return strings.Compare(a.Name, b.Name) })
	environ := map[string]string{}
	for _, entry := range slices.Backward(p.environ) {
		name, value, _ := strings.Cut(entry, "=")
		environ[name] = value
	}
	for i, d := range e.Variables {
		if d.Rule == policy.NoRule {
			e.Variables[i].Hint = w.wayIn(d.Name, environ[d.Name])
		}
	}
	return e, fault.Public(err)
}

func public(list []*fault.Error) (converted []*Error) {
	for _, e := range list {
		converted = append(converted, (*Error)(e))
	}
	return converted
}

// absent lists the operator's rules that nothing answers to, which is how a misspelt name shows.
func (p *plan) absent() []string {
	list := []string{}
	for _, rule := range p.profile.Allow {
		if rule.BuiltIn || slices.Contains(list, rule.Pattern) {
			continue
		}
		if !strings.Contains(rule.Pattern, "*") {
			if p.decision(rule.Pattern) == nil {
				list = append(list, rule.Pattern)
			}
		} else if !p.matchesAny(rule) {
			list = append(list, rule.Pattern)
		}
	}
	slices.Sort(list)
	return list
}

func (p *plan) matchesAny(rule policy.Rule) bool {
	trial := policy.Profile{Deny: []policy.Rule{rule}, Everything: true, Locale: policy.Inherit, IgnoreCase: p.profile.IgnoreCase}
	return slices.ContainsFunc(policy.Decide(&trial, policy.Input{Environ: p.environ}).Decisions, func(d policy.Decision) bool { return d.Action == policy.Dropped })
}

// wayIn names the flag that would let a dropped variable pass.
func (w *Wrapper) wayIn(name, value string) string {
	if addOn := manifest.AddOn(name); addOn != "" && !slices.Contains(w.manifest.Names(), addOn) {
		// A built-in profile checks the value, so ask the policy whether it would really pass.
		trial := policy.Profile{Allow: []policy.Rule{{Pattern: name, BuiltIn: true}}, Locale: policy.Inherit}
		if len(policy.Decide(&trial, policy.Input{Environ: []string{name + "=" + value}}).Env) > 0 {
			return "-p " + addOn
		}
	}
	if w.profile.Locale != policy.Inherit && yieldsToLCAll(name) {
		return "--allow " + name + ", though the pinned LC_ALL overrides it"
	}
	return "--allow " + name
}
