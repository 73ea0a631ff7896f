package launch

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// checkStatic refuses a profile that a static wrapper cannot hold.
func checkStatic(p *profile.Profile) error {
	const exactNames = "list the exact names in your own allow"
	refuse := func(hint, why string) error {
		return fault.New(hint+", or leave out --static", "a static wrapper cannot hold profile %s: %s", p.Name, why)
	}
	key := unmet(p, way.Static)
	switch key {
	case "":
		if _, setsPath := p.Set["PATH"]; len(p.Path) == 0 && !setsPath {
			return refuse("give it one with --path", "it has no path, so PATH comes from the caller")
		}
		return nil
	case "use":
		return refuse(exactNames, "profile inherit passes the caller's variables")
	case "inherit_path":
		return refuse("list the folders in path", "inherit_path takes PATH from the caller")
	case "allow":
		if profile.HasNetwork(p) {
			return refuse("take it out of the profile", "network needs hermex at each launch")
		}
		if profile.HasView(p) { // no list of names would help
			return fault.New("leave out --static", "a static wrapper cannot hold profile %s: its rules for paths need hermex at each launch", p.Name)
		}
		for _, rule := range p.Allow {
			switch allow := "allow " + rule.Pattern + " (" + rule.Source + ")"; {
			case rule.BuiltIn:
				return refuse(exactNames+" in place of that profile", allow+" is a built-in rule, whose values hermex checks at each launch")
			case strings.Contains(rule.Pattern, "*"):
				return refuse(exactNames, allow+" is a pattern, whose matches hermex checks at each launch")
			}
		}
		return refuse("list each spelling in place of ignore_case", "ignore_case lets allow and need match names in any case")
	}
	return refuse("take it out of the profile", key+" needs hermex at each launch")
}

// Static compiles a plan that was made for [ForWrapper] into an executable, which also holds its manifest.
func Static(made *plan.Plan, p *profile.Profile, untrusted map[string]string, manifest []byte, arch string) ([]byte, error) {
	spec, search := made.Spec(), made.Search()
	env, err := staticVariables(p, policy.Input{OS: "linux", Untrusted: untrusted, Dir: spec.Dir})
	if err != nil {
		return nil, err
	}
	search.Hint = "install it in a folder that `hermex explain -m WRAPPER` shows, or make the wrapper again"
	name := spec.Args[0]
	candidates := search.Candidates(name)
	if len(p.Commands) > 0 && !slices.Contains(p.Commands, name) {
		candidates = []string{spec.Path}
	}
	var names []string
	for _, command := range p.Commands {
		names = append(names, filepath.Base(command))
	}
	return stub.Build(arch, &stub.Spec{
		Manifest: manifest, Candidates: candidates, Folders: search.Folders(),
		Args: spec.Args, InheritArgv0: p.Argv0 != "", Names: names,
		Env: env, Dir: spec.Dir, KeepFD: p.KeepFD, KeepAll: p.KeepAll, Ignore: spec.Ignore,

		NotFound: search.NotFound(name),
		NotRunnable: fault.New("check that it is an executable file, and that its interpreter exists",
			"cannot run %s", fault.Name(name)).WithStatus(fault.NotRunnable),
		NotListed:    fault.New(plan.CommandsHint(p), "the name that the wrapper was called by is not among the commands of profile %s", p.Name),
		TooLarge:     fault.New("pass large data in a file or on standard input", "the arguments and environment are too large for exec"),
		NoDir:        diagnose.BadDir(spec.Dir, "it is missing or closed"),
		NoDescriptor: fault.New("open it for the wrapper, as in 7<FILE", "a descriptor of keep_fd was not inherited"),
		NoSocket:     fault.New("whatever started the wrapper has to pass the sockets on", "LISTEN_FDS announces a descriptor that was not inherited"),
	})
}

// staticVariables asks the policy about two callers, one with every allowed name and one with none.
// That covers all callers, since an exact name passes whatever its value. The plan's own environment
// will not do, because it holds the values of whoever makes the wrapper.
func staticVariables(p *profile.Profile, in policy.Input) ([]stub.Variable, error) {
	const callers = "\x00" // no other value can be this
	without := map[string]bool{}
	for _, entry := range policy.Decide(&p.Profile, in).Env {
		without[entry] = true
	}
	for _, rule := range p.Allow {
		in.Environ = append(in.Environ, rule.Pattern+"="+callers)
	}

	var env []stub.Variable
	for _, entry := range policy.Decide(&p.Profile, in).Env {
		name, value, _ := strings.Cut(entry, "=")
		_, set := p.Set[name]
		v := stub.Variable{Name: name, Operators: set, IfCallers: !without[entry], Inherited: value == callers}
		if !v.Inherited {
			v.Value = value
		}
		env = append(env, v)
	}
	for _, rule := range p.Need {
		switch i := slices.IndexFunc(env, func(v stub.Variable) bool { return v.Name == rule.Pattern }); {
		case i < 0:
			return nil, fault.New("take it out of need, or out of deny", "profile %s needs %s, which deny drops", p.Name, rule.Pattern)
		case env[i].IfCallers:
			env[i].Missing = fault.New("export it for the wrapper, or take it out of need", "profile %s needs what the caller has not set: %s", p.Name, rule.Pattern)
		}
	}
	return env, nil
}
