package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// arguments turns the request's command, in whichever form, into arguments.
func arguments(req Request, p *profile.Profile) ([]string, error) {
	if req.Bare {
		return nil, nil
	}
	var forms [][]string
	if len(req.Argv) > 0 {
		forms = append(forms, slices.Clone(req.Argv))
	}
	switch { // both flags keep execline's own variables out
	case req.Execline != "" && len(req.ScriptArgs) > 0:
		forms = append(forms, slices.Concat([]string{"execlineb", "-S0", "-c", req.Execline, "--"}, req.ScriptArgs))
	case req.Execline != "":
		forms = append(forms, []string{"execlineb", "-Pc", req.Execline})
	}
	if req.Sh != "" {
		form := []string{"sh", "-c", "--", req.Sh} // under this name even bash reads no start-up file
		if len(req.ScriptArgs) > 0 {
			form = slices.Concat(form, []string{"sh"}, req.ScriptArgs)
		}
		forms = append(forms, form)
	}
	switch {
	case len(forms) > 1:
		return nil, fault.New("give one of a command, an execline script and a shell script; a script's arguments go after --, or in ScriptArgs",
			"there is more than one thing to run")
	case len(forms) == 0 || forms[0][0] == "":
		return nil, fault.New("name a program, then its arguments", "there is no command to run")
	case len(req.Argv) > 0 && len(req.ScriptArgs) > 0:
		return nil, fault.New("put a program's arguments in Argv", "ScriptArgs needs a script")
	case len(req.Argv) == 0 && len(p.Commands) > 0:
		return nil, fault.New(CommandsHint(p), "profile %s lists its commands, so it runs no script", p.Name)
	}
	for i, arg := range forms[0] {
		if strings.Contains(arg, "\x00") {
			return nil, fault.New("pass binary data on standard input", "argument %d holds a NUL character", i)
		}
	}
	return forms[0], nil
}

type program struct {
	path    string
	args    []string
	own     bool  // it lies in the private home
	missing error // why this machine cannot run it, where that does not refuse the launch
}

// chooseProgram decides the file to execute. With pending, an env file may yet set PATH.
func chooseProgram(c Checked, search lookup.Search, view paths.View, env []string, pending bool) (prog program, err error) {
	p, way, name := c.in.Profile, c.in.Way, cmp.Or(c.in.Program, c.args[0])
	prog.args = slices.Concat([]string{cmp.Or(way.Argv0, c.args[0])}, c.args[1:])
	prog.path, err = find(p, search, name, prog.args[0], c.in.LateDir)
	if err != nil && isPinnedInStore(c.in.Set) {
		search.Hint = "add its package to packages in the Nix configuration, or let the caller's PATH follow with --inherit-path"
		prog.path, err = find(p, search, name, prog.args[0], c.in.LateDir)
	}
	if view != nil && len(p.Commands) == 0 && (err != nil || filepath.IsAbs(prog.path) && view.StateOf(prog.path).State == paths.Hidden) {
		if candidates := slices.DeleteFunc(search.Candidates(name), func(file string) bool { return !filepath.IsAbs(file) || !view.InOwnFolder(file) }); len(candidates) > 0 {
			prog.path, prog.own, err = candidates[0], true, nil
		}
	}
	switch err = fault.OfRequest(err); {
	case err == nil:
	case fault.From(err).Status == fault.Failed, way.Here && !way.Remote && !pending:
		return prog, err
	default: // a wrapper's program may be installed later, and a Runner's may be elsewhere
		prog.missing = err
		// Never a bare name, which a Runner's os/exec would look for on the wrong PATH.
		if candidates := search.Candidates(name); len(candidates) > 0 {
			prog.path = candidates[0]
		}
	}
	// The path that a wrapper was called by is all that the kernel tells a script. In any other
	// launch, argv[0] already is what the caller wrote.
	if p.Argv0 != "" && way.Wrapper != "" {
		prog.args[0] = way.Wrapper
		called := filepath.Base(way.Wrapper)
		if len(p.Commands) > 0 && !slices.ContainsFunc(p.Commands, func(command string) bool { return filepath.Base(command) == called }) {
			return prog, NotListed(p, called)
		}
	}
	if prog, err = interpretBatch(prog); err != nil {
		return prog, fault.OfRequest(err)
	}
	return prog, checkSize(prog.args, env)
}

func newSearch(set source.Set, env []string, dir string) lookup.Search {
	s := lookup.Search{Path: environ.Get(env, "PATH"), Extensions: environ.Get(env, "PATHEXT"), Dir: dir}
	switch {
	case isPinnedInManifest(set):
		s.Hint = "add its folder to path in " + set.Manifest.File
	case len(set.Profile.Path) > 0 && !set.Profile.InheritPath:
		s.Hint = "add its folder with --path, or the caller's folders with --inherit-path"
	default:
		s.Hint = "check the spelling, or add its folder to PATH, which this profile forwards"
	}
	if set.Manifest.Command != nil {
		s.Self = set.Manifest.File
	}
	return s
}

func isPinnedInManifest(set source.Set) bool {
	return len(set.Profile.Path) > 0 && !set.Profile.InheritPath && set.Manifest.File != "" && !set.Manifest.Fallback
}

// isPinnedInStore keeps a hint from sending anyone to edit a manifest that Nix has built.
func isPinnedInStore(set source.Set) bool {
	file, _ := filepath.EvalSymlinks(set.Manifest.File)
	return isPinnedInManifest(set) && paths.Within(file, "/nix/store")
}

// find returns the file to execute for name, if the profile lets it start.
func find(p *profile.Profile, search lookup.Search, name, argv0 string, lateDir bool) (string, error) {
	undecided := lateDir && lookup.IsPath(name) && !filepath.IsAbs(name) // it depends on a Dir that may still change
	if len(p.Commands) == 0 {
		if undecided {
			return name, nil
		}
		return search.Find(name)
	}
	// Name, argv[0] and file must all be a listed command's: a multi-call program is many
	// commands in one file. The listed path is what runs, so swapping a link later gains nothing.
	for _, command := range p.Commands {
		if base := filepath.Base(command); base != filepath.Base(name) || base != filepath.Base(argv0) {
			continue
		}
		listed, err := search.Find(command)
		if command == name || undecided && err == nil {
			return listed, err
		}
		if asked, askedErr := search.Find(name); err == nil && askedErr == nil && osfile.Same(listed, asked) {
			return listed, nil
		}
	}
	return "", NotListed(p, name)
}

// NotListed refuses a program that is not among the profile's commands.
func NotListed(p *profile.Profile, name string) error {
	program, _, _ := strings.Cut(name, " ")
	return fault.New(CommandsHint(p), "%s is not among the commands of profile %s", fault.Name(program), p.Name)
}

// CommandsHint says which those are.
func CommandsHint(p *profile.Profile) string {
	return "it starts only " + strings.Join(p.Commands, ", ")
}
