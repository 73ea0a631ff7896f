package profile

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Project is a hermex.toml as it was read, whether it is trusted or not.
type Project struct{ r *reading }

// Project reads the nearest hermex.toml, from the workspace up to the top of its repository. It returns nil if there is none.
func (l Loader) Project() (*Project, error) {
	p, err := l.readProject()
	if p != nil && p.r.exposed != nil {
		p, err = nil, p.r.exposed
	}
	return p, fault.Public(err)
}

func (l Loader) readProject() (*Project, error) {
	files := l.projectFiles()
	i := slices.IndexFunc(files, exists)
	if i < 0 {
		return nil, nil
	}
	if !isPrintable(files[i]) { // a repository chooses the names of its folders, and messages repeat them
		return nil, fault.New("rename its folder", "the path %q holds a character that cannot be printed", files[i])
	}
	r, err := l.readFound(files[i], "project")
	if err != nil {
		return nil, err
	}
	return &Project{r}, nil
}

// Manifest is for looking at the project's profiles. To launch under one, use [Loader.Find], which asks for trust.
func (p *Project) Manifest() *Manifest { return p.r.m }

// Declared returns the keys of a profile as they are written, without the values of variables. The empty name is for the top level.
func (p *Project) Declared(name string) map[string]any {
	keys := map[string]any{}
	if name == "" {
		maps.Copy(keys, p.r.m.top.values)
	}
	for _, d := range p.r.documents {
		profiles, _ := d.written["profiles"].(map[string]any)
		own, _ := profiles[name].(map[string]any)
		maps.Copy(keys, own)
	}
	for _, key := range []string{"set", "context"} {
		if table, ok := keys[key].(map[string]any); ok {
			table = maps.Clone(table)
			for variable := range table {
				if key == "set" || variable != "prefix" {
					table[variable] = "(hidden)"
				}
			}
			keys[key] = table
		}
	}
	return keys
}

// record has the path of each file, and the hash of the very bytes that were parsed.
func (p *Project) record() []byte {
	var text []byte
	for _, d := range p.r.documents {
		text = fmt.Appendf(text, "%x %q\n", sha256.Sum256(d.data), d.path)
	}
	return text
}

// Check returns nil if the project is trusted as it was read.
func (p *Project) Check() error {
	file, folders := p.r.m.File, p.r.trustFolders()
	if p.r.exposed != nil {
		return fault.Public(p.r.exposed)
	}
	hint := "see what it grants, and trust it, with: hermex trust " + fault.ShellWord(filepath.Dir(file))
	if len(folders) == 0 || !exists(recordOf(folders[0], file)) {
		return fault.Public(fault.New(hint, "%s is not trusted", file))
	}
	stored, err := readRegular(recordOf(folders[0], file))
	if err = cmp.Or(err, stored.exposed); err != nil {
		return fault.Public(fault.New(hint, "the record of trust in %s does not count: %s", file, fault.From(err).Message))
	}
	if bytes.Equal(stored.data, p.record()) {
		return nil
	}
	changed := file
	for i, line := range bytes.SplitAfter(p.record(), []byte("\n")) {
		if i > 0 && !bytes.Contains(stored.data, line) && changed == file {
			changed = p.r.documents[i].path + ", which " + file + " includes,"
		}
	}
	return fault.Public(fault.New(hint, "%s has changed since it was trusted", changed))
}

// Trust records the project as it was read, so a change that is made in the meantime is not trusted.
func (p *Project) Trust() error {
	folders := p.r.trustFolders()
	if len(folders) == 0 {
		return fault.Public(fault.New("set HOME or XDG_STATE_HOME", "there is no home in which to record the trust"))
	}
	if err := replace(recordOf(folders[0], p.r.m.File), p.record()); err != nil {
		return fault.Public(fault.New("run it outside hermex, as the user who owns that folder", "cannot record the trust in %s: %v", folders[0], fault.Cause(err)))
	}
	return nil
}

// replace writes a private file in one step.
func replace(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(file), ".hermex-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err = cmp.Or(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), file)
}

// Revoke takes back the trust in the workspace's project, even if its manifest is broken or gone. It returns that file, or "" if it had no record.
func (l Loader) Revoke() (string, error) {
	folders := l.trustFolders()
	if len(folders) == 0 {
		return "", nil
	}
	for _, file := range l.projectFiles() {
		switch err := os.Remove(recordOf(folders[0], file)); {
		case err == nil:
			return file, nil
		case !errors.Is(err, fs.ErrNotExist):
			return "", fault.Public(fault.New("run it outside hermex, as the user who owns that folder", "cannot remove the record from %s: %v", folders[0], fault.Cause(err)))
		case exists(file): // one further up is another project's
			return "", nil
		}
	}
	return "", nil
}
