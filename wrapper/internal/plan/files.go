package plan

import (
	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// files is how the child sees the file system.
type files struct {
	view   paths.View // nil if it sees what the host does
	mounts mounts.View
	dir    string // where it starts
	sealed bool

	changes          func() ([]string, *fault.Error) // of the watched paths; nil without any
	moved            func() []string                 // nil unless the child is nested
	doubted, welcome string                          // as in Settings
	home             string                          // the child's HOME, if it is private
	private          hold.Private
	cache            hold.Cache
	variables        map[string]string // they send tools to the folders that stay writable
}

// otherSecrets lists the sources of the manifest's other profiles. Naming sealed puts its default profile aside, which must not uncover them.
func otherSecrets(set source.Set, own []paths.Extra) (list []paths.Extra) {
	seen := map[string]bool{}
	for _, extra := range own {
		seen[extra.Path] = extra.State == paths.Hidden
	}
	for written, whose := range profile.SecretFiles(set.Manifest) {
		if file, err := environ.ExpandHome(set.Environ, written); err == nil && !seen[file] && !paths.IsDescriptor(file) {
			seen[file], list = true, append(list, paths.Extra{Path: file, State: paths.Hidden, About: "the source of " + whose + " (profile sealed)"})
		}
	}
	return list
}
