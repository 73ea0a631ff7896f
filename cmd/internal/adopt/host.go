package adopt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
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

// hiddenByPrivate lists the folders that the profile private hides whole, apart from the home.
var hiddenByPrivate = sync.OnceValue(func() []string {
	hides := func(profile string) []string {
		p, _ := new(manifest.Manifest).Resolve([]string{profile}, nil) // it is built in
		rules, _ := p.Keys()["hide"].([]string)
		return rules
	}
	sealed := hides("sealed")
	return slices.DeleteFunc(hides("private"), func(rule string) bool { return !strings.HasPrefix(rule, "/") || slices.Contains(sealed, rule) })
})
