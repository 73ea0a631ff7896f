package profile

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Rereader follows the manifests behind a profile, for a network that is in use.
type Rereader struct {
	profile *Profile
	from    *Manifest
	loader  Loader
	files   []string
	seen    []os.FileInfo // of the files; nil before the first look
}

// NewRereader returns nil if no file can change the profile's network.
func NewRereader(m *Manifest, p *Profile, environ []string) *Rereader {
	r := &Rereader{profile: p, from: m, loader: Loader{Environ: append([]string{}, environ...)}}
	if info, err := os.Stat(m.File); m.File != "" && (!m.loaded || err != nil || !info.Mode().IsRegular()) {
		return nil
	}
	for _, other := range m.found {
		if other.whose == "project" {
			r.loader.Workspace = filepath.Dir(other.File)
		}
	}
	if r.follow(m); len(r.files) == 0 {
		return nil
	}
	return r
}

// follow notes the files. A project's manifest counts again only when its record of trust has changed too.
func (r *Rereader) follow(m *Manifest) {
	r.files = m.Files()
	if r.loader.Workspace != "" {
		for _, folder := range r.loader.trustFolders() {
			r.files = append(r.files, recordOf(folder, filepath.Join(r.loader.Workspace, projectFile)))
		}
	}
}

// Unvouched lists the files that count as they are, without a record of trust.
func Unvouched(m *Manifest) []string {
	files := slices.Clone(m.files)
	for _, other := range m.found {
		if other.whose != "project" {
			files = append(files, other.files...)
		}
	}
	return files
}

// Network returns the entries if a file may have changed since the last call, and else nil.
// It is nil too if the profile has lost the key, since a running child cannot get the host's network back.
func (r *Rereader) Network() (entries []string, err error) {
	now := make([]os.FileInfo, len(r.files))
	for i, file := range r.files {
		now[i], _ = os.Stat(file) // nil stands for one that is missing
	}
	if r.seen != nil && slices.EqualFunc(r.seen, now, isUnchanged) {
		return nil, nil
	}
	r.seen = now
	m := new(Manifest)
	if r.from.File != "" {
		m, err = r.loader.Load(r.from.File)
	}
	if err == nil && len(r.from.found) > 0 {
		m, err = r.loader.Find(m, r.profile.names)
	}
	if err != nil {
		return nil, err
	}
	r.follow(m)
	fresh, err := m.Resolve(r.profile.names, nil)
	if err != nil {
		return nil, err
	}
	next := *r.profile
	flags := slices.DeleteFunc(slices.Clone(next.network), func(rule policy.Rule) bool { return rule.Source != flagSource })
	next.network = mergeNetworks([][]policy.Rule{fresh.network, flags})
	return Network(&next), nil
}

func isUnchanged(a, b os.FileInfo) bool {
	return a == nil && b == nil || a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
