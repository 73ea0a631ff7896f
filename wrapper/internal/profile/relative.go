package profile

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// anchorSources makes the relative files of a project's manifest absolute. What has the wrong type is left to its key's reader.
func (r *reading) anchorSources(d *document) error {
	if r.project == "" {
		return nil
	}
	profiles, _ := d.written["profiles"].(map[string]any)
	for _, name := range sortedKeys(profiles) {
		keys, _ := profiles[name].(map[string]any)
		var ofFiles, ofSecrets error
		files, _ := keys["env_file"].([]any)
		for i := range files {
			files[i] = r.anchor(d, files[i], &ofFiles)
		}
		secrets, _ := keys["secrets"].(map[string]any)
		for _, secret := range secrets {
			source, _ := secret.(map[string]any)
			for kind, file := range source {
				if kind == "file" || kind == "env_file" {
					source[kind] = r.anchor(d, file, &ofSecrets)
				}
			}
		}
		if err := cmp.Or(at("profiles."+name+".env_file", ofFiles), at("profiles."+name+".secrets", ofSecrets)); err != nil && isPrintable(name) {
			return err
		}
	}
	return nil
}

func (r *reading) anchor(d *document, written any, failure *error) any {
	file, _ := written.(string)
	if file == "" || filepath.IsAbs(file) || strings.ContainsAny(file[:1], `~$/\`) || !isPrintable(file) {
		return written
	}
	if file = filepath.Join(filepath.Dir(d.path), file); !isBelow(file, r.project) {
		*failure = fault.New("write the full path, or one that starts with ~/", "a relative path leads out of the project")
		return written
	}
	if r.m.confined == nil {
		r.m.confined = map[string]string{}
	}
	r.m.confined[file] = r.project
	return file
}

func isBelow(file, folder string) bool {
	below, err := filepath.Rel(folder, file)
	return err == nil && filepath.IsLocal(below)
}

// CheckConfined refuses a project's relative source that leads out of the project. A child may have made the link, so each launch asks.
func CheckConfined(m *Manifest, file string) error {
	if m == nil || m.confined[file] == "" {
		return nil
	}
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return fault.New("create it, or correct its path", "cannot read it: %v", fault.Cause(err))
	}
	if project, err := filepath.EvalSymlinks(m.confined[file]); err != nil || !isBelow(target, project) {
		return fault.New("remove the link; if you made it, write the full path of its target in the manifest", "it leads out of the project through a link")
	}
	return nil
}
