package wrapper

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// checkStatic refuses what a static wrapper cannot do although the table of keys has no objection.
func (p *plan) checkStatic() error {
	if _, setsPath := p.profile.Set["PATH"]; len(p.profile.Path) == 0 && !setsPath {
		return p.refuseStatic("give it one with --path", "it has no path, so PATH comes from the caller")
	}
	return nil
}

// notStatic refuses a key that the table keeps from a static wrapper.
func (p *plan) notStatic(key string) error {
	const exactNames = "list the exact names in your own allow"
	switch key {
	case "use":
		return p.refuseStatic(exactNames, "profile inherit passes the caller's variables")
	case "inherit_path":
		return p.refuseStatic("list the folders in path", "inherit_path takes PATH from the caller")
	case "allow":
		if p.hasPaths() { // no list of names would help
			return fault.New("leave out --static", "a static wrapper cannot hold profile %s: its rules for paths need hermex at each launch", p.profile.Name)
		}
		for _, rule := range p.profile.Allow {
			switch allow := "allow " + rule.Pattern + " (" + rule.Source + ")"; {
			case rule.BuiltIn:
				return p.refuseStatic(exactNames+" in place of that profile", allow+" is a built-in rule, whose values hermex checks at each launch")
			case strings.Contains(rule.Pattern, "*"):
				return p.refuseStatic(exactNames, allow+" is a pattern, whose matches hermex checks at each launch")
			}
		}
		return p.refuseStatic("list each spelling in place of ignore_case", "ignore_case lets allow and need match names in any case")
	}
	return p.refuseStatic("take it out of the profile", key+" needs hermex at each launch")
}

func (p *plan) refuseStatic(hint, why string) error {
	return fault.New(hint+", or leave out --static", "a static wrapper cannot hold profile %s: %s", p.profile.Name, why)
}

// static compiles a plan into an executable.
func (p *plan) static(manifest []byte, arch string) ([]byte, error) {
	env, err := p.staticVariables()
	if err != nil {
		return nil, err
	}
	search := p.search()
	search.Hint = "install it in a folder that `hermex explain -m WRAPPER` shows, or make the wrapper again"
	name := p.Args[0]
	candidates := search.Candidates(name)
	if len(p.profile.Commands) > 0 && !slices.Contains(p.profile.Commands, name) {
		candidates = []string{p.Path}
	}
	var names []string
	for _, command := range p.profile.Commands {
		names = append(names, filepath.Base(command))
	}
	return stub.Build(arch, &stub.Spec{
		Manifest: manifest, Candidates: candidates, Folders: search.Folders(),
		Args: p.Args, InheritArgv0: p.profile.Argv0 != "", Names: names,
		Env: env, Dir: p.Dir, KeepFD: p.profile.KeepFD, KeepAll: p.profile.KeepAll, Ignore: p.Ignore,

		NotFound: search.NotFound(name),
		NotRunnable: fault.New("check that it is an executable file, and that its interpreter exists",
			"cannot run %s", fault.Name(name)).WithStatus(fault.NotRunnable),
		NotListed:    fault.New(p.commandsHint(), "the name that the wrapper was called by is not among the commands of profile %s", p.profile.Name),
		TooLarge:     fault.New("pass large data in a file or on standard input", "the arguments and environment are too large for exec"),
		NoDir:        badDir(p.Dir, "it is missing or closed"),
		NoDescriptor: fault.New("open it for the wrapper, as in 7<FILE", "a descriptor of keep_fd was not inherited"),
		NoSocket:     fault.New("whatever started the wrapper has to pass the sockets on", "LISTEN_FDS announces a descriptor that was not inherited"),
	})
}

// staticVariables asks the policy about two callers, one with every allowed name and one with none.
// That covers all callers, since an exact name passes whatever its value. The plan's own environment
// will not do, because it holds the values of whoever makes the wrapper.
func (p *plan) staticVariables() ([]stub.Variable, error) {
	const callers = "\x00" // no other value can be this
	in := p.policyInput()
	in.OS, in.Environ = "linux", nil
	without := map[string]bool{}
	for _, entry := range policy.Decide(&p.profile.Profile, in).Env {
		without[entry] = true
	}
	for _, rule := range p.profile.Allow {
		in.Environ = append(in.Environ, rule.Pattern+"="+callers)
	}

	var env []stub.Variable
	for _, entry := range policy.Decide(&p.profile.Profile, in).Env {
		name, value, _ := strings.Cut(entry, "=")
		_, set := p.profile.Set[name]
		v := stub.Variable{Name: name, Operators: set, IfCallers: !without[entry], Inherited: value == callers}
		if !v.Inherited {
			v.Value = value
		}
		env = append(env, v)
	}
	for _, rule := range p.profile.Need {
		switch i := slices.IndexFunc(env, func(v stub.Variable) bool { return v.Name == rule.Pattern }); {
		case i < 0:
			return nil, fault.New("take it out of need, or out of deny", "profile %s needs %s, which deny drops", p.profile.Name, rule.Pattern)
		case env[i].IfCallers:
			env[i].Missing = fault.New("export it for the wrapper, or take it out of need", "profile %s needs what the caller has not set: %s", p.profile.Name, rule.Pattern)
		}
	}
	return env, nil
}
