package profile

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
)

// A Loader says where manifests are. The zero value is for this process.
type Loader struct {
	Workspace string   // where the search for a project starts; empty for the working directory
	Environ   []string // for HOME, XDG_CONFIG_HOME and XDG_STATE_HOME; nil reads this process's own

	// Locate, if it is not nil, is for loading another system's manifest. It returns where a path of that system leads.
	Locate func(path string) string
}

func (l Loader) environ() []string {
	if l.Environ == nil {
		return os.Environ()
	}
	return l.Environ
}

func (l Loader) locate(path string) string {
	if l.Locate == nil {
		return path
	}
	return l.Locate(path)
}

// Load reads a manifest, or the one inside a wrapper of either kind.
func Load(file string) (*Manifest, error) { return Loader{}.Load(file) }

// Load reads a manifest that the caller has chosen, and so needs no trust.
func (l Loader) Load(file string) (*Manifest, error) {
	d := &document{name: l.locate(file), path: file}
	var err error
	if d.data, err = readAtMost(d.name, maxSize+1); err != nil {
		hint := "name a readable file; `hermex init` writes a first manifest"
		if os.IsPermission(err) {
			hint = "let this user read it, and enter the folders above it"
		}
		return nil, fault.Public(fault.New(hint, "cannot read the manifest %s: %v", d.name, fault.Cause(err)))
	}
	if text, ok := stub.Manifest(d.data); ok {
		d.data = text
	}
	if l.Locate == nil {
		d.path = absolute(file)
	}
	r := reading{Loader: l, m: &Manifest{File: d.path, loaded: l.Locate == nil}}
	if filepath.Base(file) == projectFile {
		r.project = filepath.Dir(d.path)
	}
	if err = r.all(d); err == nil {
		err = r.exposed
	}
	if err != nil {
		return nil, fault.Public(err)
	}
	return r.m, nil
}

func readAtMost(file string, limit int64) ([]byte, error) {
	f, err := osfile.OpenUntil(context.Background(), file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}
