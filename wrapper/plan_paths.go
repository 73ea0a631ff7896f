package wrapper

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	prof "github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// files is how the child sees the file system.
type files struct {
	view  paths.View // nil if it sees what the host does
	cache string     // where its package caches are, or ""
	home  string     // the caller's
}

// hasPaths reports whether the child has a view of its own. A secret with hosts takes one, in which its source is hidden.
func (p *plan) hasPaths() bool { return len(prof.PathRules(p.profile)) > 0 || hasHosts(p.profile) }

func (p *plan) pathRules() []PathRule {
	list := []PathRule{}
	if p.files.view != nil {
		for _, e := range p.files.view.Entries() {
			list = append(list, PathRule{e.Path, e.State.String(), e.Exists, e.BuiltIn, e.Rule, e.Hint})
		}
	}
	return list
}

func (p *plan) hiddenPaths() (list []string) {
	for _, e := range p.files.view.Entries() {
		if e.Exists && e.State == paths.Hidden {
			list = append(list, e.Path)
		}
	}
	return list
}

// isDescriptorPath recognises a path such as /dev/stdin, which means another file in each process.
func isDescriptorPath(file string) bool {
	return strings.HasPrefix(file, "/proc/") || strings.HasPrefix(file, "/dev/") && !strings.HasPrefix(file, "/dev/shm/")
}
