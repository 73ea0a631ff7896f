package wrapper

import (
	"cmp"
	"os"
	"strconv"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
)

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
			return fault.New(howToWithhold(fd), "it has hosts, but the child would have its file as descriptor %d", fd)
		}
	}
	return nil
}
