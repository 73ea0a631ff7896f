// Package profile reads manifests, and resolves their profiles by the table of keys.
//
// Package manifest has aliases of its types, so their exported fields and methods are public. What
// only hermex needs of them is a function here.
package profile

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
)

// The newest format that this release reads, and the limits of a manifest.
const (
	formatVersion = 1
	maxSize       = 1 << 20
	maxNesting    = 16
	maxKeySize    = 1024
)

// A Manifest is a valid manifest. The zero value has the built-in profiles only.
type Manifest struct {
	File    string   // absolute after [Load]; empty for none
	Command []string // what a wrapper runs; nil in a plain manifest

	// Fallback marks a manifest that came with the program, and that the user did not choose. Under a
	// built-in profile that takes variables from the caller, the caller's PATH then follows its folders.
	Fallback bool

	// Services has the entries of [services], by the unit's full name.
	Services map[string]Service

	top      layer // the top-level path and require
	profiles map[string]*layer
}

// Load reads a manifest, or the one inside a wrapper of either kind.
func Load(file string) (*Manifest, error) {
	data, err := readAtMost(file, maxSize+1)
	if err != nil {
		hint := "name a readable file; `hermex init` writes a first manifest"
		if os.IsPermission(err) {
			hint = "let this user read it, and enter the folders above it"
		}
		return nil, fault.Public(fault.New(hint, "cannot read the manifest %s: %v", file, fault.Cause(err)))
	}
	if text, ok := stub.Manifest(data); ok {
		data = text
	}
	m, err := Parse(file, data)
	if err != nil {
		return nil, err
	}
	if abs, err := filepath.Abs(file); err == nil {
		m.File = abs
	}
	return m, nil
}

func readAtMost(file string, limit int64) ([]byte, error) {
	f, err := osfile.OpenUntil(context.Background(), file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

// Parse reads a manifest from memory. The file name is for messages and context variables.
func Parse(file string, data []byte) (*Manifest, error) {
	m := &Manifest{File: file}
	doc, err := parseTOML(data)
	if err == nil {
		err = m.decode(doc)
	}
	if err == nil {
		_, err = m.order(m.Names(), unreadBuiltin)
	}
	if err == nil {
		err = cmp.Or(m.checkSecrets(), m.checkServices())
	}
	if err != nil && doc != nil {
		err = withLine(data, err)
	}
	if err != nil {
		return nil, fault.Public(at(file, err))
	}
	return m, nil
}

// Names lists the manifest's own profiles, sorted.
func (m *Manifest) Names() []string {
	return sortedKeys(m.profiles)
}
