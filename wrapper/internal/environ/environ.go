// Package environ reads a list of NAME=VALUE entries.
package environ

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// Get reads a name from an environment as the OS would.
func Get(env []string, name string) string {
	for _, entry := range env {
		if len(entry) > len(name) && entry[len(name)] == '=' &&
			(entry[:len(name)] == name || runtime.GOOS == "windows" && strings.EqualFold(entry[:len(name)], name)) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

// ExpandHome puts the caller's home in the place of a leading ~/.
func ExpandHome(env []string, path string) (string, error) {
	below, found := strings.CutPrefix(path, "~/")
	if !found {
		return path, nil
	}
	home := cmp.Or(Get(env, "HOME"), Get(env, "USERPROFILE"))
	if !filepath.IsAbs(home) {
		return "", fault.New("write the full path, or set HOME for hermex", "the caller has no HOME for ~ to mean")
	}
	return filepath.Join(home, below), nil
}

// TempName names a new folder in the caller's temporary one, as the mount table would spell it.
// The runtime's generator cannot be predicted, so nobody can take the name first.
func TempName(env []string, prefix string) (string, error) {
	name := "TMPDIR"
	if runtime.GOOS == "windows" {
		name = "TEMP"
	}
	folders := []string{Get(env, name), os.TempDir(), "/tmp"}
	parent, err := filepath.EvalSymlinks(folders[max(0, slices.IndexFunc(folders, filepath.IsAbs))])
	return filepath.Join(parent, prefix+strconv.FormatUint(rand.Uint64()>>24, 10)), err
}
