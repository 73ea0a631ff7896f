package adopt

import (
	"bytes"
	"errors"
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

type changeList []change

// add reports whether the file changes.
func (l *changeList) add(path string, before, after []byte) bool {
	if bytes.Equal(before, after) {
		return false
	}
	*l = append(*l, change{Path: path, Before: before, After: after})
	return true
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
func lock(dir string) (unlock func(), err error) {
	path := filepath.Join(dir, "lock")
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = os.Mkdir(path, 0o700)
	}
	switch {
	case errors.Is(err, os.ErrExist):
		return nil, cli.Errorf("if none is, remove the folder "+path, "another adopt is at work on this configuration")
	case err != nil:
		return nil, cli.Errorf("check that you may write there", "cannot make %s: %v", cli.Printable(dir), cause(err))
	}
	return func() { removeEmpty(dir) }, nil
}

// records lists the journal's files, oldest first.
func records(journal string) (paths []string) {
	entries, _ := os.ReadDir(journal) // without the folder there are none
	for _, e := range entries {
		if strings.HasSuffix(e.Name(), ".json") {
			paths = append(paths, filepath.Join(journal, e.Name()))
		}
	}
	return paths
}
