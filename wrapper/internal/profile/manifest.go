// Package profile reads manifests, and resolves their profiles by the table of keys.
//
// Package manifest has aliases of its types, so their exported fields and methods are public. What
// only hermex needs of them is a function here.
package profile

import (
	"cmp"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// The newest format that this release reads, and the limits of a manifest.
const (
	formatVersion = 1
	maxSize       = 1 << 20
	maxNesting    = 16
	maxKeySize    = 1024
	maxFiles      = 64      // with what it includes
	maxTotalSize  = 4 << 20 // of those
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

	loaded   bool              // from File, and not from memory
	files    []string          // File and what it includes, in the order in which they were opened
	confined map[string]string // the project's folder, for each source that was written relative to it
	whose    string            // "project" or "user" for a manifest that a search has come upon
	found    []*Manifest       // those of that kind from which [Loader.Find] has taken profiles
}

// Parse reads a manifest from memory. The file name is for messages and context variables.
func Parse(file string, data []byte) (*Manifest, error) {
	r := reading{m: &Manifest{File: file}, inMemory: true}
	if err := r.all(&document{name: file, path: file, data: data}); err != nil {
		return nil, fault.Public(err)
	}
	return r.m, nil
}

// check finds what no single key can show.
func (m *Manifest) check() error {
	_, err := m.order(m.Names(), unreadBuiltin)
	return cmp.Or(err, m.checkSecrets())
}

// Names lists the manifest's own profiles, sorted.
func (m *Manifest) Names() []string {
	return sortedKeys(m.profiles)
}

// Files lists the files that were read: the manifest, what it includes, and those of the profiles that [Loader.Find] has added.
func (m *Manifest) Files() []string {
	files := slices.Clone(m.files)
	for _, other := range m.found {
		files = append(files, other.files...)
	}
	return files
}

// FileOf returns the file that defines a profile, or "" if the manifest has none of that name.
func (m *Manifest) FileOf(name string) string {
	if l := m.profiles[name]; l != nil {
		return l.file
	}
	return ""
}
