package plan

import (
	"path/filepath"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// ownPaths lists the paths that the launch itself reads, and those that decide what later launches get.
func ownPaths(set source.Set) (list []paths.Extra) {
	p := profile.Declared(set.Profile)
	add := func(file string, state paths.State, about string) { // a source that is missing has been refused
		if filepath.IsAbs(file) && !paths.IsDescriptor(file) {
			list = append(list, paths.Extra{Path: file, State: state, About: about})
		}
	}
	for _, name := range profile.SecretNames(p) {
		from, _ := set.OriginOf(p.Secrets[name]) // a variable and a command have no path
		add(from.Path, paths.Hidden, "the source of secret "+name)
	}
	for _, file := range p.EnvFile {
		from, _ := set.Locate(file)
		add(from.Path, paths.Hidden, "an env file of the profile")
	}
	from, _ := set.Input()
	add(from.Path, paths.Hidden, "the secret for standard input")
	// The empty list keeps a caller without variables from standing for this process.
	for _, place := range profile.Places(set.Manifest, profile.Loader{Workspace: p.Dir, Environ: append([]string{}, set.Environ...)}) {
		add(place.Path, paths.ReadOnly, place.About)
	}
	return list
}
