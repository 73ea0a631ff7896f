package wrapper

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// Explain reports what a launch would do, and starts nothing. The request needs no command. The
// error is the one that the launch would fail with; the Explanation is there even then.
func (w *Wrapper) Explain(req Request) (*Explanation, error) {
	s := setting{supervised: w.needsParent() != "", explaining: true}
	if w.profile.Home != "" {
		s.scratch = "scratch" // its name is never shown
	}
	makePlan := w.plan
	if len(req.Argv) == 0 && req.Execline == "" && req.Sh == "" {
		makePlan = w.decide
	}
	p, err := makePlan(&req, s)
	e := &Explanation{
		Manifest:  w.manifest.File,
		Profile:   w.profile.Name,
		Variables: append([]policy.Decision{}, p.decisions...),
		Path:      append([]string{}, filepath.SplitList(getenv(p.Env, "PATH"))...),
		Locale:    getenv(p.Env, "LC_ALL"),
		Shield:    p.shieldState(),
		Program:   p.Path,
	}
	slices.SortFunc(e.Variables, func(a, b policy.Decision) int { return strings.Compare(a.Name, b.Name) })
	environ := map[string]string{}
	for _, entry := range slices.Backward(w.callerEnviron()) {
		name, value, _ := strings.Cut(entry, "=")
		environ[name] = value
	}
	for i, d := range e.Variables {
		if d.Rule == policy.NoRule {
			e.Variables[i].Hint = w.wayIn(d.Name, environ[d.Name])
		}
	}
	return e, err
}

// wayIn names the flag that would let a dropped variable pass.
func (w *Wrapper) wayIn(name, value string) string {
	if addOn := manifest.AddOn(name); addOn != "" {
		// A built-in profile checks the value, so ask the policy whether it would really pass.
		trial := policy.Profile{Allow: []policy.Rule{{Pattern: name, BuiltIn: true}}, Locale: policy.Inherit}
		if len(policy.Decide(&trial, policy.Input{Environ: []string{name + "=" + value}}).Env) > 0 {
			return "-p " + addOn
		}
	}
	if w.profile.Locale != policy.Inherit && (name == "LANG" || strings.HasPrefix(name, "LC_")) {
		return "--allow " + name + ", though the pinned LC_ALL overrides it"
	}
	return "--allow " + name
}
