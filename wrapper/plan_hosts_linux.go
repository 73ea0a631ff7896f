package wrapper

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// sealedStores are programs whose keys and agents the profile sealed hides.
const sealedStores = "gh pass gpg secret-tool sops op aws gcloud az"

// checkHidden refuses a launch in which the child could read the file behind a secret with hosts.
func (p *plan) checkHidden(name string) error {
	s := p.profile.Secrets[name]
	if s.AsFile && !memoryFileAllowed() {
		return fault.New("allow it in the unit's SystemCallFilter=", "a system call filter forbids memfd_create, so its stand-in cannot be a file")
	}
	if cmp.Or(s.File, s.EnvFile, s.Credential) == "" {
		return nil
	}
	from, _ := p.originOf(s) // checkSources has reported one that is missing
	info, err := os.Stat(from.path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if p.files.view.StateOf(from.path).State != paths.Hidden {
		return fault.New("name a file by its own path, and one that git does not track", "it has hosts, but its file cannot be hidden from the child")
	}
	if info.Sys().(*syscall.Stat_t).Nlink > 1 {
		p.warn("remove the other names, or hide them", "the file of secret %s has another hard link, which is not hidden", fault.Name(name))
	}
	if stdin, isFile := p.req.Stdin.(*os.File); isFile {
		if other, err := stdin.Stat(); err == nil && os.SameFile(info, other) {
			return fault.New("give it another input", "it has hosts, but its file is the child's standard input")
		}
	}
	for _, fd := range p.sharedDescriptors() {
		if sameFile(from.path, "/proc/self/fd/"+strconv.Itoa(fd)) {
			return fault.New("close it, or take it out of keep_fd", "it has hosts, but the child would have its file as descriptor %d", fd)
		}
	}
	return nil
}

// closesCommand reports whether the profile hides a secret's command, a file that it names, or the store that it is known to read.
func (p *plan) closesCommand(s manifest.Source) bool {
	helper, err := p.helper(s)
	if err != nil {
		return true // that is reported as an error
	}
	command, _ := helper.plan(order{req: Request{Argv: s.Command}, purpose: toScript})
	// The outline of a manifest's profile lacks the paths that it inherits.
	profiles := []*manifest.Profile{p.profile}
	if whole, err := p.manifest.Resolve([]string{p.profile.Name}, nil); err == nil {
		profiles = append(profiles, whole)
	}
	return slices.ContainsFunc(profiles, func(profile *manifest.Profile) bool {
		w := *p.Wrapper
		w.profile = profile
		trial := &plan{Wrapper: &w, way: way.Keeper, order: order{environ: p.environ}}
		if cmp.Or(trial.chooseDir(), trial.chooseView()) != nil || trial.files.view == nil {
			return false
		}
		if trial.Sealed && slices.Contains(strings.Fields(sealedStores), filepath.Base(s.Command[0])) {
			return true
		}
		return slices.ContainsFunc(append([]string{command.Path}, s.Command[1:]...), func(word string) bool {
			return filepath.IsAbs(word) && trial.files.view.StateOf(word).State == paths.Hidden
		})
	})
}
