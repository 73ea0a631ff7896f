package adopt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A change is one file before and after a write. A nil content means that there is no file.
type change struct {
	Path   string `json:"path"`
	Before []byte `json:"before"`
	After  []byte `json:"after"`
}

// Write carries the plan out. It records the changes first and replaces the configuration last, so
// that after a crash at any point the client still works and no key is lost.
func (p *Plan) Write() error {
	for _, folder := range p.folders {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return cli.Errorf("check that you may write there", "cannot make %s: %v", cli.Printable(folder), cause(err))
		}
	}
	if len(p.changes) == 0 {
		return nil
	}
	unlock, err := p.store.lock()
	if err != nil {
		return err
	}
	defer unlock()
	record, err := json.Marshal(p.changes)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(p.adoptees, func(a *adoptee) bool { return a.sealed }) {
		_ = os.MkdirAll(p.store.caches(), 0o700) // only what exists can be hidden, and the first launch would make it anyway
	}
	entry := change{Path: filepath.Join(p.store.journal(), fmt.Sprintf("%06d.json", len(p.store.records())+1)), After: record}
	return apply(append([]change{entry}, p.changes...))
}

// apply makes all the changes or none.
func apply(changes []change) error {
	for i, c := range changes {
		now, err := readFile(c.Path)
		if err == nil && !bytes.Equal(now, c.Before) {
			err = cli.Errorf("quit the client, and try again", "nothing was changed, because %s has changed meanwhile", cli.Printable(c.Path))
		}
		if err == nil {
			err = writeFile(c.Path, c.After)
		}
		if err != nil {
			for _, done := range slices.Backward(changes[:i]) {
				if writeFile(done.Path, done.Before) != nil {
					break // the journal then stays, for an undo
				}
			}
			return err
		}
	}
	return nil
}

// lock keeps two runs on one configuration apart. Letting go also removes the folders that have become empty.
func (s *store) lock() (unlock func(), err error) {
	path := filepath.Join(s.dir(), "lock")
	if err = os.MkdirAll(s.dir(), 0o700); err == nil {
		err = os.Mkdir(path, 0o700)
	}
	switch {
	case errors.Is(err, os.ErrExist):
		return nil, cli.Errorf("if none is, remove the folder "+path, "another adopt is at work on this configuration")
	case err != nil:
		return nil, cli.Errorf("check that you may write there", "cannot make %s: %v", cli.Printable(s.dir()), cause(err))
	}
	return func() { removeEmpty(s.dir()) }, nil
}

// records lists the journal's files, oldest first.
func (s *store) records() (paths []string) {
	entries, _ := os.ReadDir(s.journal()) // without the folder there are none
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), ".json") {
			paths = append(paths, filepath.Join(s.journal(), e.Name()))
		}
	}
	return paths
}
