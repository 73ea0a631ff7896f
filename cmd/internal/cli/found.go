package cli

import (
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// loader looks for a project from --dir, or else from the working directory.
func (f *Flags) loader() (l manifest.Loader) {
	if dir := f.flags.Lookup("dir"); dir != nil {
		l.Workspace = dir.Value.String()
	}
	return l
}

// ManifestFor returns the manifest in force, with those of the names that the project or the user defines.
func (f *Flags) ManifestFor(names []string) (*manifest.Manifest, error) {
	m, err := f.LoadManifest()
	if err != nil || f.Loaded != nil {
		return m, err
	}
	return f.loader().Find(m, names)
}

// Found is the project's manifest or the user's.
type Found struct {
	*manifest.Manifest
	Distrust error // why a launch would refuse it
}

// Found returns those that exist and can be read, in the order of the search.
func (f *Flags) Found() (found []Found, errs []*wrapper.Error) {
	if project, err := f.loader().Project(); err != nil {
		errs = append(errs, AsError(err))
	} else if project != nil {
		found = append(found, Found{project.Manifest(), project.Check()})
	}
	if user, err := f.loader().User(); err != nil {
		errs = append(errs, AsError(err))
	} else if user != nil {
		found = append(found, Found{Manifest: user})
	}
	return found, errs
}
