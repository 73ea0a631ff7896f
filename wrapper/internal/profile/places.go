package profile

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
)

const projectFile, userFile = "hermex.toml", "manifest.toml"

// ownFolders returns hermex's folders below an XDG variable and below its usual value. The first is the one that counts.
func (l Loader) ownFolders(variable, usual, below string) (folders []string) {
	env := l.environ()
	home, _ := environ.ExpandHome(env, usual) // empty without a home
	for _, base := range unique([]string{environ.Get(env, variable), home}) {
		if filepath.IsAbs(base) {
			folders = append(folders, filepath.Join(base, below))
		}
	}
	return folders
}

func (l Loader) configFolders() []string {
	return l.ownFolders("XDG_CONFIG_HOME", "~/.config", "hermex")
}

func (l Loader) trustFolders() []string {
	return l.ownFolders("XDG_STATE_HOME", "~/.local/state", "hermex/trusted")
}

// recordOf names the record of a project's manifest after its path.
func recordOf(trustFolder, file string) string {
	sum := sha256.Sum256([]byte(file))
	return filepath.Join(trustFolder, hex.EncodeToString(sum[:]))
}

// projectFiles lists where a project's manifest can be, the nearest first.
func (l Loader) projectFiles() (files []string) {
	folder, err := filepath.Abs(l.Workspace)
	if err != nil {
		return nil
	}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	for ; ; folder = filepath.Dir(folder) {
		if files = append(files, filepath.Join(folder, projectFile)); exists(filepath.Join(folder, ".git")) {
			return files
		} else if folder == filepath.Dir(folder) {
			return files[:1]
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// A Place is a path that decides what later launches get.
type Place struct{ Path, About string }

// Places lists those that exist, and that a child must therefore not change.
func Places(m *Manifest, l Loader) (list []Place) {
	if m.File != "" {
		list = append(list, Place{absolute(m.File), "the manifest"})
	}
	for _, one := range append([]*Manifest{m}, m.found...) {
		for i, file := range one.files {
			if i > 0 {
				list = append(list, Place{file, "a file that a manifest includes"})
			} else if one != m {
				list = append(list, Place{file, "the " + one.whose + "'s manifest"})
			}
		}
	}
	for _, folder := range l.configFolders() {
		if exists(folder) {
			list = append(list, Place{folder, "the folder of the user's manifest"})
			if file := filepath.Join(folder, userFile); exists(file) { // it may be a link into a project
				list = append(list, Place{file, "the user's manifest"})
			}
		}
	}
	for _, folder := range l.trustFolders() {
		if !exists(folder) {
			continue
		}
		list = append(list, Place{folder, "the records of hermex trust"})
		for _, file := range l.projectFiles() {
			if exists(file) && exists(recordOf(folder, file)) {
				list = append(list, Place{file, "the project's manifest"})
			}
		}
	}
	return list
}
