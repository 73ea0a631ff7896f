package adopt

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// largestFile is far above any configuration, though Claude Code keeps its history in its own.
const largestFile = 256 << 20

// readFile returns nil for a file that does not exist, and never for one that does.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, cli.Errorf(whichFile, "%s is not a regular file", cli.Printable(path))
	case err == nil && info.Size() > largestFile:
		return nil, cli.Errorf(whichFile, "%s is larger than %d MiB", cli.Printable(path), largestFile>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, cli.Errorf("check who may read it", "cannot read %s: %v", cli.Printable(path), cause(err))
	}
	return data, nil
}

// writeFile replaces a file in one step, or with nil data removes it. A new file and its new
// folders are private. An old one keeps its mode and its owner.
func writeFile(path string, data []byte) (err error) {
	if data == nil {
		if err = os.Remove(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
	} else if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
		err = cli.Replace(resolve(path), data, func(f *os.File) error {
			if old, err := os.Stat(path); err == nil {
				return cmp.Or(copyOwner(f, old), f.Chmod(old.Mode().Perm()))
			}
			return nil
		})
	}
	if err != nil {
		return cli.Errorf("check that you may write in its folder, and that the disk has room", "cannot write %s: %v", cli.Printable(path), cause(err))
	}
	return nil
}

// removeEmpty removes a folder and those in it, as far as they hold no file.
func removeEmpty(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, e := range entries {
		if e.IsDir() {
			removeEmpty(filepath.Join(folder, e.Name()))
		}
	}
	_ = os.Remove(folder) // it fails for one that is not empty
}

// cause leaves out the path, which the message has.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }

// resolve follows links as far as the path exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
		return resolved
	}
	if folder := filepath.Dir(path); folder != path && filepath.IsAbs(path) {
		return filepath.Join(resolve(folder), filepath.Base(path))
	}
	return path
}

func resolveAll(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, resolve(path))
	}
	return resolved
}

// modeOf takes a relative or missing path for an irregular file, since only the client knows its working directory.
func modeOf(path string) os.FileMode {
	if info, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
		return info.Mode()
	}
	return os.ModeIrregular
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return filepath.IsAbs(path) && err == nil
}

func isFolder(path string) bool  { return modeOf(path).IsDir() }
func isRegular(path string) bool { return modeOf(path).IsRegular() }
func isProgram(path string) bool { return isRegular(path) && modeOf(path)&0o111 != 0 }
