package wrapper

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// WrapOptions is what [Wrapper.Wrap] takes.
type WrapOptions struct {
	Command []string          // the program and the arguments that go before the caller's
	Env     map[string]string // the untrusted layer, judged once, now

	// Launcher is the hermex on a script wrapper's #! line. Empty means this executable.
	Launcher string

	// Static asks for a tiny Linux executable in place of a script. The child's environment must be constant.
	Static bool
	Arch   string // its GOARCH; empty means this program's
}

// Wrap writes an executable file that runs a command under the profile. The file appears whole
// or not at all, and replaces only another wrapper or an empty file.
func (w *Wrapper) Wrap(file string, options WrapOptions) error {
	if runtime.GOOS != "linux" && (options.Static && options.Arch == "" || runtime.GOOS == "windows") {
		return fault.New("use `hermex run` on this system", "such a wrapper does not run on %s", runtime.GOOS)
	}
	req := &Request{Argv: options.Command, Env: options.Env}
	p, err := w.decide(req, setting{})
	if err != nil {
		return err
	}
	if p.Args, err = w.argv(req); err != nil {
		return err
	}
	if err := w.pinCommand(p, file); err != nil {
		return err
	}
	profile := *w.profile
	profile.Set = map[string]policy.Value{}
	maps.Copy(profile.Set, w.profile.Set)
	for name, value := range options.Env {
		profile.Set[name] = policy.Value{Text: value}
	}
	content, err := profile.Encode(p.Args)
	if err != nil {
		return err
	}
	if options.Static {
		content, err = w.static(p, file, content, cmp.Or(options.Arch, runtime.GOARCH))
	} else {
		content, err = script(options.Launcher, content)
	}
	if err != nil {
		return err
	}
	return writeExecutable(file, content)
}

// pinCommand makes a relative program absolute, since a wrapper is called from anywhere, and
// refuses a wrapper that could never run. A missing program may be installed later.
func (w *Wrapper) pinCommand(p *plan, file string) error {
	if name := p.Args[0]; lookup.IsPath(name) {
		if !filepath.IsAbs(name) {
			p.Args[0], _ = filepath.Abs(filepath.Join(p.Dir, name))
		}
		if target, _ := filepath.Abs(file); target == p.Args[0] || sameFile(file, p.Args[0]) {
			return fault.New("write the wrapper to another folder", "the wrapper %s would take the place of its own program", file)
		}
	}
	var err error
	if p.Path, err = w.find(p, p.Args[0]); err != nil && fault.From(err).Status == fault.Failed {
		return err
	}
	return checkSize(p.Args, p.Env)
}

func script(launcher string, manifest []byte) ([]byte, error) {
	if launcher == "" {
		launcher, _ = os.Executable() // empty is refused below
	}
	const longestLine = 255
	line := "#!" + launcher + " launch"
	if !filepath.IsAbs(launcher) || strings.ContainsAny(launcher, " \t\r\n\x00") || len(line) > longestLine {
		return nil, fault.New("install hermex under a short, absolute path without spaces, or use --static", "a #! line cannot name %q", launcher)
	}
	return append([]byte(line+"\n"), manifest...), nil
}

func (w *Wrapper) static(p *plan, file string, manifest []byte, arch string) ([]byte, error) {
	if rule := w.notConstant(); rule != "" {
		return nil, fault.New("change that rule, or leave out --static", "profile %s is not constant, as --static needs: %s", w.profile.Name, rule)
	}
	search := w.search(p)
	search.Hint = "install it in a folder that `hermex explain -m WRAPPER` shows, or make the wrapper again"
	name := p.Args[0]
	candidates := search.Candidates(name)
	if len(w.profile.Commands) > 0 && !slices.Contains(w.profile.Commands, name) {
		candidates = []string{p.Path}
	}
	// As in a script wrapper's lookup: another wrapper before this one may be what launched it.
	if own := slices.IndexFunc(candidates, func(path string) bool {
		return filepath.Base(path) == filepath.Base(file) && sameFile(filepath.Dir(path), filepath.Dir(file))
	}); own >= 0 {
		before := slices.DeleteFunc(slices.Clone(candidates[:own]), func(path string) bool { return !sameFile(path, path) || lookup.IsWrapper(path) })
		candidates = append(before, candidates[own:]...)
	}
	return stub.Build(arch, &stub.Spec{
		Manifest: manifest, Candidates: candidates, Args: p.Args, Env: p.Env, Dir: p.Dir, KeepFD: w.profile.KeepFD, Ignore: p.Ignore,

		NotFound: search.NotFound(name),
		NotRunnable: fault.New("check that it is an executable file, and that its interpreter exists",
			"cannot run %s", fault.Name(name)).WithStatus(fault.NotRunnable),
		NoDir:        badDir(p.Dir, "it is missing or closed"),
		NoDescriptor: fault.New("open it for the wrapper, as in 7<FILE", "a descriptor of keep_fd was not inherited"),
	})
}

// notConstant names a rule that makes the launch depend on the caller or need hermex, or returns "".
func (w *Wrapper) notConstant() string {
	p := w.profile
	_, setsPath := p.Set["PATH"]
	switch {
	case p.Everything:
		return "profile inherit passes the caller's variables"
	case len(p.Allow) > 0:
		return "allow " + p.Allow[0].Pattern + " (" + p.Allow[0].Source + ") takes a variable from the caller"
	case len(p.Path) == 0 && !setsPath:
		return "it has no path, so PATH comes from the caller"
	case p.Context != nil:
		return "context variables differ between launches"
	case p.Shield == "auto" || p.Shield == "required":
		return "shield needs hermex at each launch"
	case p.StdinFile != "":
		return "stdin_file needs hermex at each launch"
	case p.StdinCredential != "":
		return "stdin_credential needs hermex at each launch"
	case w.needsParent() != "":
		return w.needsParent() + " needs hermex to supervise"
	}
	return ""
}

func writeExecutable(file string, content []byte) error {
	if info, err := os.Lstat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > 0) && !lookup.IsWrapper(file) {
		return fault.New("choose another name, or remove it first", "%s exists and is not a hermex wrapper", file)
	}
	// Created with its final mode, so that the umask applies as it does to any new program.
	temporary := filepath.Join(filepath.Dir(file), ".hermex-"+strconv.FormatUint(rand.Uint64(), 36))
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err == nil {
		_, err = f.Write(content)
		if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
			err = os.Rename(temporary, file)
		}
		if err != nil {
			_ = os.Remove(temporary)
		}
	}
	if err != nil {
		return fault.New("name a file in a folder that you can write to", "cannot write %s: %v", file, fault.Cause(err))
	}
	return nil
}
