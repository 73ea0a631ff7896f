package adopt

import (
	"os"
	"path/filepath"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// findHermex returns an absolute path, since a desktop client has a short PATH. It is the hermex
// of this installation, under its name on PATH if it has one, because that outlasts an upgrade.
func findHermex() string {
	find := func(name string) string {
		e, _ := cli.Explain(wrapper.Options{}, name) // what is missing is left empty
		return e.Program
	}
	onPath := find("hermex")
	if self, err := os.Executable(); err == nil {
		if beside := find(filepath.Join(filepath.Dir(self), "hermex")); beside != "" && resolve(beside) != resolve(onPath) {
			return beside
		}
	}
	return onPath
}

// hiddenBySealed lists what exists and is hidden outside any workspace. On a host that hides nothing it is empty, and Check says why.
func hiddenBySealed() (paths []string) {
	e, _ := cli.Explain(wrapper.Options{Profiles: []string{"sealed"}, Keys: map[string]any{"dir": "/"}})
	for _, rule := range e.Paths {
		if rule.Exists && rule.State == "hidden" {
			paths = append(paths, rule.Path)
		}
	}
	return paths
}
