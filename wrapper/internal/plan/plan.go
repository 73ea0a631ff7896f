// Package plan makes every decision of a launch, or refuses it. It changes nothing on the machine.
//
// [Check] comes before anything is fetched. [Make] comes after the sources have been read and the
// proxy has started, and looks at the files as they are then.
package plan

import (
	"cmp"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/signals"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Plan is a launch with every decision made. It cannot be changed: its methods return copies.
type Plan struct {
	spec     child.Spec
	settings Settings
	search   lookup.Search
	missing  error

	decisions   []policy.Decision
	descriptors []Descriptor
	view        paths.View // nil if the child sees what the host does
	changes     func() ([]string, *fault.Error)
	moved       func() []string
	extra       []int
	warnings    fault.Warnings
}

// Settings are the plain values of a Plan.
type Settings struct {
	Profile string // its name
	Shield  string // "on", "off", or "unavailable: " and the reason
	Homes   hold.Homes
	Record  string // its file or folder, or ""
	Doubted string // a manifest that a nested child could change, or ""
	Welcome string // the lines for an agent's first launch, or ""

	Everything, Redact, TTY bool
	KillAfter               time.Duration
	Leftovers               string
	Scope                   bool // the child goes to a systemd scope, with Limit
	Limit                   profile.Limit
}

const defaultKillAfter = 5 * time.Second

// Make makes the plan. With an error it returns as much of one as an explanation can use.
func Make(c Checked, values source.Values, held hold.Held) (*Plan, error) {
	in, p := c.in, c.in.Profile
	var warnings fault.Warnings
	files, filesErr := survey(c, values)
	vars, varsErr := decideVariables(c, values, held, files, &warnings)
	spec := child.Spec{
		Env: vars.Env, OwnPID: vars.ownPID, Dir: c.dir, Ignore: signals.Numbers(p.IgnoreSignal),
		Shield: c.shield.abi, View: files.mounts, Sealed: files.sealed, Signals: maySignal(p), Network: profile.HasNetwork(p), Nested: profile.Nested(p),
	}
	search := newSearch(in.Set, vars.Env, c.dir)

	var prog program
	var fds inherited
	err := cmp.Or(filesErr, varsErr)
	if err == nil && c.args != nil {
		prog, err = chooseProgram(c, search, files.view, vars.Env, values.Pending())
		spec.Path, spec.Args = prog.path, prog.args
	}
	err = cmp.Or(checkShown(values, spec.Args, in.Untrusted), err) // first, since another refusal may quote the program's name
	if err == nil && in.Way.Here {
		fds, err = chooseDescriptors(in, &spec, &warnings)
		spec.KeepFD = slices.Concat(held.FDs, fds.kept)
	}
	if err == nil && in.Way.Here {
		err = checkHere(in, values, &spec, files, prog, &warnings)
	}
	made := &Plan{
		spec: spec, search: search, missing: prog.missing, extra: slices.Clone(held.Extra),
		decisions: vars.Decisions, descriptors: fds.all, view: files.view, changes: files.changes, moved: files.moved, warnings: append(warnings, held.Warnings.Clone()...),
		settings: Settings{
			Profile: p.Name, Shield: c.shield.state, Homes: hold.Homes{Scratch: c.scratch, Cache: files.cache, Private: files.private},
			Record: c.record.Path, Doubted: files.doubted, Welcome: files.welcome,
			Everything: p.Everything, Redact: p.Redact, TTY: in.TTY,
			KillAfter: cmp.Or(p.KillAfter, defaultKillAfter), Leftovers: p.Leftovers, Scope: p.Runner == "systemd", Limit: p.Limit,
		},
	}
	if err == nil && in.Way.Vet != nil {
		err = in.Way.Vet(made)
	}
	return made, err
}

// checkHere refuses a finished spec that would fail on this machine, or hand the child what it must not have.
func checkHere(in Input, values source.Values, spec *child.Spec, files files, prog program, warnings *fault.Warnings) (err error) {
	if in.Explain && prog.path != "" && prog.missing == nil && !in.Way.Remote {
		if err = diagnose.Foresee(spec); in.rehearsal && errors.Is(err, syscall.ENOEXEC) {
			err = nil // binfmt_misc may know the format
		}
	}
	if err == nil && files.view != nil {
		err = checkView(in, spec, files, prog, warnings)
	}
	if err == nil && profile.HasProxy(in.Profile) {
		_, err = standin.Upstreams(proxySettings(in.Set, values))
	}
	if profile.HasHosts(in.Profile) {
		warnOfGateways(in, spec.Env, warnings)
	}
	if profile.HasHosts(in.Profile) && mainPID(in) != 0 {
		warnings.Add("use them in ExecStart or ExecStartPre", "this step shares the main process's network, so it cannot reach the hosts of its secrets")
	}
	for _, name := range profile.SecretNames(in.Profile) {
		if err == nil && in.Profile.Secrets[name].Hosts != nil {
			err = in.About(name, cmp.Or(checkHidden(name, in, spec, files.view, warnings), checkWithheld(name, in.Profile, values, spec)))
		}
	}
	return err
}

// Preview makes a plan from placeholders alone.
func Preview(in Input) (*Plan, error) {
	c, refusal := Check(in)
	p, err := Make(c, source.Placeholders(c.Sources()), hold.Held{})
	return p, cmp.Or(refusal, err)
}

// Spec is what the child is given, and what it does to itself before its exec.
func (p *Plan) Spec() child.Spec {
	s := p.spec
	s.Args, s.Env, s.OwnPID, s.View = slices.Clone(s.Args), slices.Clone(s.Env), slices.Clone(s.OwnPID), slices.Clone(s.View)
	s.KeepFD, s.Ignore = slices.Clone(s.KeepFD), slices.Clone(s.Ignore)
	return s
}

// Settings is what the launch does around the child.
func (p *Plan) Settings() Settings {
	s := p.settings
	s.Homes.Private.Preparations = s.Homes.Private.Clone()
	return s
}

// Extra lists the descriptors of this process that the child gets as 3, 4 and so on.
func (p *Plan) Extra() []int { return slices.Clone(p.extra) }

// Search is how programs are looked up.
func (p *Plan) Search() lookup.Search { return p.search }

// Missing is why this machine cannot run the program, which a wrapper or another Runner may not need, or nil.
func (p *Plan) Missing() error {
	return fault.OfRequest(p.missing)
}

// Decisions has those for the variables. Unless the Input asks for more, it lacks those that no rule names.
func (p *Plan) Decisions() []policy.Decision { return slices.Clone(p.decisions) }

// Descriptors has the decisions for the inherited ones, if anyone has a use for them.
func (p *Plan) Descriptors() []Descriptor { return slices.Clone(p.descriptors) }

// Paths explains every rule for paths. It is nil if the child sees what the host does.
func (p *Plan) Paths() []paths.Entry {
	if p.view == nil {
		return nil
	}
	return p.view.Entries()
}

// View is how the child sees the files, or nil if it sees what the host does.
func (p *Plan) View() paths.View { return p.view }

// Changes lists the watched paths that are not as they were when the plan was made, with a warning or nil.
func (p *Plan) Changes() ([]string, *fault.Error) {
	if p.changes == nil {
		return nil, nil
	}
	return p.changes()
}

// Moved lists the protected paths that a nested child may have moved since then.
func (p *Plan) Moved() []string {
	if p.moved == nil {
		return nil
	}
	return p.moved()
}

// Hides reports whether the child is kept from what an absolute path leads to.
func (p *Plan) Hides(file string) bool {
	return p.view != nil && p.view.StateOf(file).State == paths.Hidden
}

// Warnings is what will work, but maybe not as meant.
func (p *Plan) Warnings() fault.Warnings { return p.warnings.Clone() }
