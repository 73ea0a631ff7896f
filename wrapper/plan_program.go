package wrapper

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// chooseProgram decides the arguments and the file to execute.
func (p *plan) chooseProgram() (err error) {
	if p.withoutCommand {
		return nil
	}
	if p.Args, err = p.argv(); err != nil {
		return err
	}
	if err := p.pinCommand(); err != nil {
		return err
	}
	name := cmp.Or(p.program, p.Args[0])
	if p.argv0 != "" {
		if p.purpose != toExec {
			return fault.New("leave it empty, or use Exec", "only Exec can give a program the name in Options.Argv0")
		}
		p.Args[0] = p.argv0
	}
	p.Path, err = p.find(name)
	if err != nil {
		err = p.hintOfStore(err)
	}
	switch {
	case err == nil:
	case fault.From(err).Status == fault.Failed, p.here() && p.way != way.Runner && !p.pending():
		return err
	default: // a wrapper's program may be installed later, a Runner's may be elsewhere, and an env file may set PATH
		p.missing = err
		// Never a bare name, which a Runner's os/exec would look for on the wrong PATH.
		if candidates := p.search().Candidates(name); len(candidates) > 0 {
			p.Path = candidates[0]
		}
	}
	if err := p.inheritArgv0(); err != nil {
		return err
	}
	return cmp.Or(p.interpretBatch(), checkSize(p.Args, p.Env), p.foreseeExec())
}

// argv turns the request's command, in whichever form, into arguments.
func (p *plan) argv() ([]string, error) {
	var forms [][]string
	if len(p.req.Argv) > 0 {
		forms = append(forms, slices.Clone(p.req.Argv))
	}
	switch { // both flags keep execline's own variables out
	case p.req.Execline != "" && len(p.req.ScriptArgs) > 0:
		forms = append(forms, slices.Concat([]string{"execlineb", "-S0", "-c", p.req.Execline, "--"}, p.req.ScriptArgs))
	case p.req.Execline != "":
		forms = append(forms, []string{"execlineb", "-Pc", p.req.Execline})
	}
	if p.req.Sh != "" {
		form := []string{"sh", "-c", "--", p.req.Sh} // under this name even bash reads no start-up file
		if len(p.req.ScriptArgs) > 0 {
			form = slices.Concat(form, []string{"sh"}, p.req.ScriptArgs)
		}
		forms = append(forms, form)
	}
	switch {
	case len(forms) > 1:
		return nil, fault.New("give one of a command, an execline script and a shell script; a script's arguments go after --, or in ScriptArgs",
			"there is more than one thing to run")
	case len(forms) == 0 || forms[0][0] == "":
		return nil, fault.New("name a program, then its arguments", "there is no command to run")
	case len(p.req.Argv) > 0 && len(p.req.ScriptArgs) > 0:
		return nil, fault.New("put a program's arguments in Argv", "ScriptArgs needs a script")
	case len(p.req.Argv) == 0 && len(p.profile.Commands) > 0:
		return nil, fault.New(p.commandsHint(), "profile %s lists its commands, so it runs no script", p.profile.Name)
	}
	for i, arg := range forms[0] {
		if strings.Contains(arg, "\x00") {
			return nil, fault.New("pass binary data on standard input", "argument %d holds a NUL character", i)
		}
	}
	return forms[0], nil
}

// pinCommand makes a wrapper's relative program absolute, since a wrapper is called from anywhere.
func (p *plan) pinCommand() error {
	name := p.Args[0]
	if p.wrapperFile == "" || !lookup.IsPath(name) {
		return nil
	}
	if !filepath.IsAbs(name) {
		p.Args[0], _ = filepath.Abs(filepath.Join(p.Dir, name))
	}
	if target, _ := filepath.Abs(p.wrapperFile); target == p.Args[0] || sameFile(p.wrapperFile, p.Args[0]) {
		return fault.New("write the wrapper to another folder", "the wrapper %s would take the place of its own program", p.wrapperFile)
	}
	return nil
}

// launchesWrapper reports whether the manifest is a wrapper, and this is its command.
func (p *plan) launchesWrapper() bool {
	return p.purpose == toExec && len(p.manifest.Command) > 0 && len(p.req.Argv) > 0 && p.req.Argv[0] == p.manifest.Command[0]
}

// inheritArgv0 gives the program the path that its wrapper was called by, which is all that the
// kernel tells a script. In any other launch, argv[0] already is what the caller wrote.
func (p *plan) inheritArgv0() error {
	if p.profile.Argv0 == "" || !p.launchesWrapper() {
		return nil
	}
	p.Args[0] = p.manifest.File
	name := filepath.Base(p.Args[0])
	if len(p.profile.Commands) > 0 && !slices.ContainsFunc(p.profile.Commands, func(command string) bool { return filepath.Base(command) == name }) {
		return p.notListed(name)
	}
	return nil
}

const editPath = "add its folder to path in "

// hintOfStore does not send anyone to edit a manifest that Nix has built.
func (p *plan) hintOfStore(err error) error {
	e := fault.From(err)
	if file, _ := filepath.EvalSymlinks(p.manifest.File); e.Hint == editPath+p.manifest.File && strings.HasPrefix(file, "/nix/store/") {
		e.Hint = "add its package to packages in the Nix configuration, or let the caller's PATH follow with --inherit-path"
		return e
	}
	return err
}

func (p *plan) search() *lookup.Search {
	s := &lookup.Search{Path: getenv(p.Env, "PATH"), Extensions: getenv(p.Env, "PATHEXT"), Dir: p.Dir}
	s.Hint = "check the spelling, or add its folder to PATH, which this profile forwards"
	if len(p.profile.Path) > 0 && !p.profile.InheritPath {
		s.Hint = "add its folder with --path, or the caller's folders with --inherit-path"
		if p.manifest.File != "" && !p.manifest.Fallback {
			s.Hint = editPath + p.manifest.File
		}
	}
	if p.manifest.Command != nil {
		s.Self = p.manifest.File
	}
	return s
}

// find returns the file to execute for name, if the profile lets it start.
func (p *plan) find(name string) (string, error) {
	search := p.search()
	undecided := p.openDir && lookup.IsPath(name) && !filepath.IsAbs(name) // it depends on a Dir that may still change
	if len(p.profile.Commands) == 0 {
		if undecided {
			return name, nil
		}
		return search.Find(name)
	}
	// Name, argv[0] and file must all be a listed command's: a multi-call program is many
	// commands in one file. The listed path is what runs, so swapping a link later gains nothing.
	for _, command := range p.profile.Commands {
		if base := filepath.Base(command); base != filepath.Base(name) || base != filepath.Base(p.Args[0]) {
			continue
		}
		listed, err := search.Find(command)
		if command == name || undecided && err == nil {
			return listed, err
		}
		if asked, askedErr := search.Find(name); err == nil && askedErr == nil && sameFile(listed, asked) {
			return listed, nil
		}
	}
	return "", p.notListed(name)
}

func (p *plan) notListed(name string) error {
	program, _, _ := strings.Cut(name, " ")
	return fault.New(p.commandsHint(), "%s is not among the commands of profile %s", fault.Name(program), p.profile.Name)
}

func (p *plan) commandsHint() string {
	return "it starts only " + strings.Join(p.profile.Commands, ", ")
}

// foreseeExec gives an explanation the error that a launch leaves to the kernel to find.
func (p *plan) foreseeExec() error {
	if !p.explaining || !p.here() || p.missing != nil || p.way == way.Runner || runtime.GOOS != "linux" {
		return nil
	}
	if err := lookup.Foresee(p.Path, p.Dir); err != nil {
		return startError(&p.Spec, &child.Failure{Step: child.Exec, Err: err})
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
