package wrapper

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/advice"
	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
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

	Home  string   `json:"home,omitempty"`  // the folder in which the private home is kept
	Watch []string `json:"watch,omitempty"` // the paths and patterns of that key

	Record string `json:"record,omitempty"` // its file, or the folder that has one for each day
	Nested bool   `json:"nested,omitempty"`

	Network []string `json:"network,omitzero"`  // all that the child can reach; nil if it has the host's network
	Publish []string `json:"publish,omitempty"` // ports, or "all"

	Absent      []string     `json:"absent"`      // names that the operator allows, and that the caller does not have
	Descriptors []Descriptor `json:"descriptors"` // those that this process inherited, above the standard streams
	Paths       []PathRule   `json:"paths"`       // what hide, read_only and writable name, sorted
	Warnings    []*Error     `json:"-"`           // what would work, but maybe not as meant

	Hosts          map[string][]string `json:"hosts,omitempty"` // by secret, for those that the child gets a stand-in for
	ProxyVariables []string            `json:"-"`               // those of Variables that lead the child to the proxy for them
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
	BuiltIn bool   `json:"built_in"` // the rule is one of profile sealed or private, or network implies it
	Rule    string `json:"rule"`
	Hint    string `json:"hint"`          // how to change it; may be empty
	Secret  bool   `json:"-"`             // a secret comes from it
	Own     bool   `json:"own,omitempty"` // it is hidden, and the child has a folder of its own in its place
}

// Explain is a dry run of [Wrapper.Start] and [Wrapper.Run]. The request needs no command. The
// error is the one that the launch would fail with; the Explanation is there even then. It runs no
// secret's command and reads no pipe.
func (w *Wrapper) Explain(req Request) (*Explanation, error) {
	return explain(launch.ForStart(bare(w.setup(req)), otherRunner(req.Runner)).Input)
}

// ExplainExec is [Wrapper.Explain] for [Wrapper.Exec], which also keeps the descriptors that an
// argument names or that hold a lock.
func (w *Wrapper) ExplainExec(req Request) (*Explanation, error) {
	return explain(launch.ForExec(bare(w.execSetup(req))).Input)
}

// bare lets a Setup do without a command.
func bare(s launch.Setup) launch.Setup {
	s.Bare = len(s.Argv)+len(s.Execline)+len(s.Sh) == 0
	return s
}

func explain(in plan.Input) (*Explanation, error) {
	in.Explain = true
	checked, refusal := plan.Check(in)
	in.Profile = checked.Sources().Profile // without the optional secrets that are absent
	values := source.Placeholders(checked.Sources())
	if refusal == nil {
		values, refusal = source.Peek(checked.Sources())
		defer values.Wipe()
	}
	made, err := plan.Make(checked, values, hold.Held{})
	refusal = cmp.Or(refusal, err)

	spec, warnings := made.Spec(), made.Warnings()
	advice.WarnOfVoidRules(in.Profile, &warnings)
	if refusal == nil && values.Pending() && in.Way.Here {
		warnings.Add("explain it with a regular file in its place", "an env file is a pipe, which is not read here, so its variables are missing")
	}
	e := &Explanation{
		Manifest: in.Manifest.File, Profile: in.Profile.Name, Variables: advice.Variables(in.Set, made.Decisions()),
		Path: append([]string{}, filepath.SplitList(environ.Get(spec.Env, "PATH"))...), Locale: environ.Get(spec.Env, "LC_ALL"),
		Shield: made.Settings().Shield, Absent: advice.Absent(in.Set, made.Decisions()), Descriptors: []Descriptor{}, Paths: []PathRule{},
		Warnings: public(warnings), ProxyVariables: plan.ProxyVariables(in.Profile),
	}
	e.Home, e.Network, e.Publish = made.Settings().Homes.Private.Home, profile.Network(in.Profile), profile.PortNames(profile.Published(in.Profile))
	e.Record, e.Nested = made.Settings().Record, spec.Nested
	for _, rule := range profile.WatchRules(in.Profile) {
		e.Watch = append(e.Watch, rule.Pattern)
	}
	if made.Missing() == nil {
		e.Program = spec.Path
	}
	if profile.HasHosts(in.Profile) {
		e.Hosts = map[string][]string{}
	}
	for name, secret := range in.Profile.Secrets {
		if secret.Hosts != nil {
			e.Hosts[name] = slices.Clone(secret.Hosts)
		}
	}
	for _, d := range made.Descriptors() {
		e.Descriptors = append(e.Descriptors, Descriptor(d))
	}
	for _, p := range made.Paths() {
		e.Paths = append(e.Paths, PathRule{p.Path, p.State.String(), p.Exists, p.BuiltIn, p.Rule, p.Hint, p.Secret, p.Own})
	}
	return e, fault.Public(refusal)
}

// Check looks at the profile on this machine. Errors would stop a launch: a required program is
// missing, or two options clash. Warnings are rules that work but are risky.
func (w *Wrapper) Check() (errs, warnings []*Error) {
	found, risky := advice.Check(w.setup(Request{}).Input)
	return public(found), public(risky)
}

// CheckManifest is [Wrapper.Check] for a manifest's top level and each of its profiles. A message
// starts with its profile. A risky rule is reported once, where it is written.
func CheckManifest(m *manifest.Manifest) (errs, warnings []*Error) {
	found, risky := advice.CheckManifest(cmp.Or(m, new(manifest.Manifest)))
	return public(found), public(risky)
}
