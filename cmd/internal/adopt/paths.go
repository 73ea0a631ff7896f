package adopt

import (
	"os"
	"path/filepath"
)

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
