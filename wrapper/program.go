package wrapper

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
)

// argv turns the request's command, in whichever form, into arguments.
func (w *Wrapper) argv(req *Request) ([]string, error) {
	var forms [][]string
	if len(req.Argv) > 0 {
		forms = append(forms, slices.Clone(req.Argv))
	}
	if req.Execline != "" {
		forms = append(forms, []string{"execlineb", "-Pc", req.Execline}) // -P keeps its own variables out
	}
	if req.Sh != "" {
		forms = append(forms, []string{"sh", "-c", "--", req.Sh}) // under this name even bash reads no start-up file
	}
	switch {
	case len(forms) > 1:
		return nil, fault.New("give one of a command, an execline script and a shell script", "there is more than one thing to run")
	case len(forms) == 0 || forms[0][0] == "":
		return nil, fault.New("name a program, then its arguments", "there is no command to run")
	case len(req.Argv) == 0 && len(w.profile.Commands) > 0:
		return nil, fault.New(w.commandsHint(), "profile %s lists its commands, so it runs no script", w.profile.Name)
	}
	for i, arg := range forms[0] {
		if strings.Contains(arg, "\x00") {
			return nil, fault.New("pass binary data on standard input", "argument %d holds a NUL character", i)
		}
	}
	return forms[0], nil
}

func (w *Wrapper) search(p *plan) *lookup.Search {
	s := &lookup.Search{Path: getenv(p.Env, "PATH"), Extensions: getenv(p.Env, "PATHEXT"), Dir: p.Dir}
	s.Hint = "check the spelling, or add its folder to PATH, which this profile forwards"
	if len(w.profile.Path) > 0 && w.manifest.File != "" {
		s.Hint = "add its folder to path in " + w.manifest.File
	}
	if w.manifest.Command != nil {
		s.Self = w.manifest.File
	}
	return s
}

// find returns the file to execute for name, if the profile lets it start.
func (w *Wrapper) find(p *plan, name string) (string, error) {
	search := w.search(p)
	if len(w.profile.Commands) == 0 {
		return search.Find(name)
	}
	// Name, argv[0] and file must all be a listed command's: a multi-call program is many
	// commands in one file. The listed path is what runs, so swapping a link later gains nothing.
	for _, command := range w.profile.Commands {
		if base := filepath.Base(command); base != filepath.Base(name) || base != filepath.Base(p.Args[0]) {
			continue
		}
		listed, err := search.Find(command)
		if command == name {
			return listed, err
		}
		if asked, askedErr := search.Find(name); err == nil && askedErr == nil && sameFile(listed, asked) {
			return listed, nil
		}
	}
	program, _, _ := strings.Cut(name, " ")
	return "", fault.New(w.commandsHint(), "%s is not among the commands of profile %s", fault.Name(program), w.profile.Name)
}

func (w *Wrapper) commandsHint() string {
	return "it starts only " + strings.Join(w.profile.Commands, ", ")
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// startError explains a failure of the last steps of a launch. Any other error passes through.
func startError(spec *child.Spec, err error) error {
	var failure *child.Failure
	if !errors.As(err, &failure) {
		return err
	}
	switch {
	case failure.Step == child.Chdir:
		return badDir(spec.Dir, failure)
	case failure.Step == child.Shield:
		return fault.New("Landlock nests 16 deep at most, and a system call filter must allow it; or use shield off",
			"cannot raise the shield: %v", failure)
	case errors.Is(failure.Err, syscall.E2BIG):
		return tooLarge(spec.Args, spec.Env)
	}
	hint, cause := "check the file, and the file system that it is on", failure.Error()
	switch interpreter := lookup.Interpreter(spec.Path); {
	case errors.Is(failure.Err, syscall.ENOEXEC):
		hint, cause = "a script needs a #! line, and a binary must be built for this machine", "the kernel does not know its format"
	case !errors.Is(failure.Err, syscall.ENOENT):
	case strings.HasSuffix(interpreter, "\r"):
		hint, cause = "save the script with LF line ends", "its interpreter is missing, because its #! line ends in CRLF"
	case interpreter != "":
		hint, cause = "install it, or correct the script's #! line", "its interpreter "+fault.Name(interpreter)+" is missing"
	default:
		hint, cause = "it was built for another system; on NixOS, package it or use nix-ld", "its dynamic loader is missing"
	}
	return fault.New(hint, "cannot run %s: %s", fault.Name(spec.Path), cause).WithStatus(fault.NotRunnable)
}
