package profile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A document is one file of a manifest.
type document struct {
	name, path string // for messages, and absolute
	data       []byte
	info       fs.FileInfo

	written  map[string]any
	services map[string]Service
}

// place puts the file and the line in front of an error.
func (d *document) place(err error) error {
	if err != nil && d.written != nil {
		err = withLine(d.data, err)
	}
	return at(d.name, err)
}

// A reading makes one Manifest of a file and all that it includes.
type reading struct {
	Loader
	m        *Manifest
	inMemory bool
	project  string // the folder in which sources may be relative, if there is one

	documents []*document // in the order in which they were opened
	open      []*document // each includes the next
	size      int

	// exposed says that another user can write one of the files. The reading goes on, since a search still wants the names.
	exposed error
}

// all reads a manifest from its first file.
func (r *reading) all(first *document) error {
	if err := r.read(first); err != nil {
		return err
	}
	if err := r.m.check(); err != nil {
		culprit := first
		if b := new(blamed); errors.As(err, &b) {
			culprit = r.documents[slices.IndexFunc(r.documents, func(d *document) bool { return d.path == b.file })]
		}
		return culprit.place(err)
	}
	for _, d := range r.documents {
		if err := r.m.checkServices(d.services); err != nil {
			return d.place(err)
		}
		if !r.inMemory {
			r.m.files = append(r.m.files, d.path)
		}
	}
	return nil
}

// read adds a file to the manifest, after those that it includes.
func (r *reading) read(d *document) (err error) {
	r.documents, r.open, r.size = append(r.documents, d), append(r.open, d), r.size+len(d.data)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	if d.written, err = parseTOML(d.data); err == nil {
		err = r.anchorSources(d)
	}
	part := &Manifest{File: d.path, whose: r.m.whose}
	if err == nil {
		err = part.decode(d.written)
	}
	if err != nil {
		return d.place(err)
	}
	entries, err := r.readIncludes(d.written["include"])
	if err != nil {
		return d.place(at("include", err))
	}
	for _, entry := range entries {
		included, err := r.fetch(d, entry)
		if err != nil {
			return d.place(at("include", err))
		}
		if included != nil {
			if err := r.read(included); err != nil {
				return err
			}
		}
	}
	return d.place(r.add(d, part))
}

func (r *reading) readIncludes(value any) ([]string, error) {
	if value == nil {
		return nil, nil
	}
	if r.inMemory {
		return nil, fault.New("copy the profiles into this manifest, or have it loaded from its file", "a manifest that is read from memory cannot include another")
	}
	entries, err := readList(value, func(entry string) error {
		if !isPrintable(entry) {
			return fault.New("rename the file; put a path with backslashes in 'single quotes'", "holds a character that cannot be printed")
		}
		return notEmpty(entry)
	})
	if len(entries) > maxFiles {
		return nil, tooManyFiles()
	}
	return entries, err
}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsGraphic(c) })
}

func tooManyFiles() error {
	return fault.New("merge some of them", "a manifest has at most %d files and %d MiB, with all that it includes", maxFiles, maxTotalSize>>20)
}

// fetch returns the file that an entry names, or nil if that has been read.
func (r *reading) fetch(from *document, entry string) (*document, error) {
	path, err := environ.ExpandHome(r.environ(), entry)
	if err != nil {
		return nil, err
	}
	if folder, _ := filepath.Split(from.path); !filepath.IsAbs(path) {
		path = folder + path
	}
	if !strings.Contains(path, "..") { // after a link, only the system knows where that leads
		path = filepath.Clean(path)
	}
	d := &document{name: r.locate(path), path: path}
	if d.info, err = os.Stat(d.name); err != nil {
		hint := "create it, or correct its path, which is relative to this file and has no wildcards"
		if os.IsPermission(err) {
			hint = "let this user enter the folders above it"
		}
		return nil, fault.New(hint, "cannot read %s: %v", d.name, fault.Cause(err))
	}
	if from.info == nil { // a manifest that includes nothing is spared this call
		from.info, _ = os.Stat(from.name)
	}
	same := func(other *document) bool { return os.SameFile(other.info, d.info) }
	switch first := slices.IndexFunc(r.open, same); {
	case first >= 0:
		var trail []string
		for _, step := range r.open[first:] {
			trail = append(trail, step.name)
		}
		return nil, fault.New("take one of them out of include", "the files form a cycle: %s -> %s", strings.Join(trail, " -> "), d.name)
	case slices.ContainsFunc(r.documents, same):
		return nil, nil
	case len(r.documents) == maxFiles:
		return nil, tooManyFiles()
	}
	if err := r.fill(d); err != nil {
		return nil, err
	}
	if r.size+len(d.data) > maxTotalSize {
		return nil, tooManyFiles()
	}
	return d, nil
}

// fill reads a file that the caller has not named itself.
func (r *reading) fill(d *document) error {
	f, err := readRegular(d.name)
	if d.data, d.info = f.data, f.info; r.exposed == nil {
		r.exposed = f.exposed
	}
	return err
}

// add merges what one file defines into the manifest.
func (r *reading) add(d *document, part *Manifest) error {
	m := r.m
	if part.Command != nil && len(r.open) > 1 {
		return fault.New("move it to the manifest that includes this one", "command: an included file cannot have one")
	}
	for _, name := range part.Names() {
		if other := m.profiles[name]; other != nil {
			return fault.New("rename one of them; use builds one profile on another", "profiles.%s: it is defined in %s too", name, other.file)
		}
	}
	for _, name := range sortedKeys(part.Services) {
		for _, other := range r.documents {
			if _, twice := other.services[name]; twice {
				return fault.New("keep one of them", "services.%s: it is declared in %s too", strings.TrimSuffix(name, ".service"), other.name)
			}
		}
	}
	d.services, m.Command, m.top = part.Services, part.Command, *merge(&m.top, &part.top)
	m.profiles = mergeTables([]map[string]*layer{m.profiles, part.profiles})
	if part.Services != nil {
		m.Services = mergeTables([]map[string]Service{m.Services, part.Services})
	}
	return nil
}

// A blamed error belongs to the file of one profile.
type blamed struct {
	error
	file string
}

func (b *blamed) Unwrap() error { return b.error }

// blame leaves an error alone that comes from no profile.
func blame(l *layer, err error) error {
	if l == nil {
		return err
	}
	return &blamed{err, l.file}
}
