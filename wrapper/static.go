package wrapper

import (
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
)

// checkStatic refuses what a static wrapper cannot do although the table of keys has no objection.
func (p *plan) checkStatic() error {
	if _, setsPath := p.profile.Set["PATH"]; len(p.profile.Path) == 0 && !setsPath {
		return p.notConstant("it has no path, so PATH comes from the caller")
	}
	return nil
}

// notStatic refuses a key that the table keeps from a static wrapper.
func (p *plan) notStatic(key string) error {
	switch key {
	case "use":
		return p.notConstant("profile inherit passes the caller's variables")
	case "allow":
		return p.notConstant("allow " + p.profile.Allow[0].Pattern + " (" + p.profile.Allow[0].Source + ") takes a variable from the caller")
	}
	return p.notConstant(key + " needs hermex at each launch")
}

func (p *plan) notConstant(why string) error {
	return fault.New("change that rule, or leave out --static", "profile %s is not constant, as --static needs: %s", p.profile.Name, why)
}

// static compiles a plan into an executable.
func (p *plan) static(manifest []byte, arch string) ([]byte, error) {
	file := p.wrapperFile
	search := p.search()
	search.Hint = "install it in a folder that `hermex explain -m WRAPPER` shows, or make the wrapper again"
	name := p.Args[0]
	candidates := search.Candidates(name)
	if len(p.profile.Commands) > 0 && !slices.Contains(p.profile.Commands, name) {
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
		Manifest: manifest, Candidates: candidates, Args: p.Args, Env: p.Spec.Env, Dir: p.Spec.Dir, KeepFD: p.profile.KeepFD, Ignore: p.Ignore,

		NotFound: search.NotFound(name),
		NotRunnable: fault.New("check that it is an executable file, and that its interpreter exists",
			"cannot run %s", fault.Name(name)).WithStatus(fault.NotRunnable),
		NoDir:        badDir(p.Spec.Dir, "it is missing or closed"),
		NoDescriptor: fault.New("open it for the wrapper, as in 7<FILE", "a descriptor of keep_fd was not inherited"),
	})
}
