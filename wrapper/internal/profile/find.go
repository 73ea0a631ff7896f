package profile

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

var errRedefines = errors.New("the name is a built-in profile's")

// Find returns m with those of the names that neither it nor hermex defines, taken from the project's manifest
// or else from the user's. If no name is missing, it looks at no file, unless one is that of a whole agent.
func (l Loader) Find(m *Manifest, names []string) (*Manifest, error) {
	m = cmp.Or(m, new(Manifest))
	s := search{project: sync.OnceValues(l.readProject), user: sync.OnceValues(l.User)}
	for _, name := range names {
		if m.profiles[name] == nil && agentNamed(name).Name != "" { // a user who adds a host under that name has to learn that it does not count
			if _, err := s.user(); errors.Is(err, errRedefines) {
				return nil, err
			}
		}
		if name == "" || m.used(nil, name, unreadBuiltin) != nil {
			continue
		}
		other, err := s.owner(m, name)
		if err != nil {
			return nil, fault.Public(err)
		}
		m = m.with(other, name, names)
	}
	return m, nil
}

// A search reads each of the two manifests when it first needs it.
type search struct {
	project func() (*Project, error)
	user    func() (*Manifest, error)
}

// owner returns the manifest that defines a name. Anyone may have written the project's, so its faults count only if the name may be its own.
func (s search) owner(m *Manifest, name string) (*Manifest, error) {
	known := &Manifest{profiles: m.profiles} // for the suggestion
	project, broken := s.project()
	if project != nil {
		if project.r.m.profiles[name] != nil {
			return project.r.m, project.Check()
		}
		known.profiles = mergeTables([]map[string]*layer{known.profiles, project.r.m.profiles})
	}
	user, err := s.user()
	if user != nil {
		if user.profiles[name] != nil {
			return user, nil
		}
		known.profiles = mergeTables([]map[string]*layer{known.profiles, user.profiles})
	}
	if err = cmp.Or(err, broken); err != nil {
		return nil, at("cannot look for profile "+fault.Name(name), err)
	}
	return nil, known.unknownProfile(name, nil)
}

// with returns a copy of m that has one more profile. asked has the names that are not free for other uses.
func (m *Manifest) with(other *Manifest, name string, asked []string) *Manifest {
	joined := *m
	joined.profiles = mergeTables([]map[string]*layer{m.profiles, {name: other.profiles[name]}})
	if slices.Contains(m.found, other) {
		return &joined
	}
	joined.found = append(slices.Clone(m.found), other)
	joined.confined = mergeTables([]map[string]string{m.confined, other.confined})
	// A secret's command is resolved later, by a name, which has to lead back into the secret's own manifest.
	aliases := map[string]string{}
	for _, l := range other.profiles {
		l.scope = other
		secrets, _ := l.values["secrets"].(sources)
		for variable, s := range secrets {
			if s.Command == nil {
				continue
			}
			helper := cmp.Or(s.Profile, Keyring)
			if aliases[helper] == "" {
				alias := other.whose + "." + helper
				for joined.profiles[alias] != nil || slices.Contains(asked, alias) {
					alias += "_"
				}
				aliases[helper] = alias
				joined.profiles[alias] = &layer{name: alias, use: []string{helper}, file: l.file, whose: other.whose, scope: other}
			}
			s.Profile = aliases[helper]
			secrets[variable] = s
		}
	}
	return &joined
}

// User reads the user's manifest. It returns nil if there is none.
func (l Loader) User() (*Manifest, error) {
	folders := l.configFolders()
	if len(folders) == 0 || !exists(filepath.Join(folders[0], userFile)) {
		return nil, nil
	}
	r, err := l.readFound(filepath.Join(folders[0], userFile), "user")
	if err = cmp.Or(err, r.exposed); err != nil {
		return nil, fault.Public(err)
	}
	return r.m, nil
}

// readFound reads a manifest that a search has come upon.
func (l Loader) readFound(file, whose string) (*reading, error) {
	r, d := &reading{Loader: l, m: &Manifest{File: file, whose: whose}}, &document{name: file, path: file}
	if whose == "project" {
		r.project = filepath.Dir(file)
	}
	if err := r.fill(d); err != nil {
		return r, err
	}
	return r, r.all(d)
}
