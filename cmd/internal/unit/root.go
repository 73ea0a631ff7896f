package unit

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A Root is the absolute path of the folder that holds another system, or "" for this one.
type Root string

// OpenRoot takes the argument of --root, which may be empty.
func OpenRoot(folder string) (Root, error) {
	if folder == "" {
		return "", nil
	}
	whole, _ := filepath.Abs(folder) // without a working directory the next step fails
	if info, err := os.Stat(whole); err != nil || !info.IsDir() {
		return "", cli.Errorf("name the folder that holds the system's etc and usr", "--root: %s is not a folder", cli.Word(folder))
	}
	return Root(strings.TrimSuffix(whole, "/")), nil
}

// Host returns where a path of that system leads. Its links stay inside the root.
func (r Root) Host(file string) string {
	if r == "" {
		return file
	}
	found, err := securejoin.SecureJoin(string(r), file)
	if err != nil {
		return filepath.Join(string(r), file) // using it gives the cause
	}
	return found
}

// Inside takes the root off a path that has it in front.
func (r Root) Inside(file string) string {
	if whole, _ := filepath.Abs(file); r != "" && cli.Within(string(r), whole) {
		return filepath.Join("/", strings.TrimPrefix(whole, string(r)))
	}
	return file
}

// Launcher returns the hermex that the system's services are to start.
func (r Root) Launcher() (string, error) {
	if r == "" {
		return os.Executable()
	}
	if local := "/usr/local/bin/hermex"; r.isProgram(local) {
		return local, nil
	}
	return "/usr/bin/hermex", nil
}

func (r Root) isProgram(file string) bool {
	info, err := os.Stat(r.Host(file))
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// closedToOthers reports whether only the owner or the group of a file, or of a folder above it, can get at it.
func (r Root) closedToOthers(file string, wanted os.FileMode) bool {
	for ; filepath.IsAbs(file) && file != filepath.Dir(file); file, wanted = filepath.Dir(file), 0o001 {
		if info, err := os.Stat(r.Host(file)); err == nil && info.Mode()&wanted == 0 {
			return true
		}
	}
	return false
}

// Manifest loads the one that flags mean on that system.
func (r Root) Manifest(flags *cli.Flags) (*manifest.Manifest, error) {
	if _, err := flags.ManifestPath(); r == "" || err != nil {
		return flags.LoadManifest()
	}
	file := r.Inside(cmp.Or(flags.Manifest, cli.SystemManifest))
	if _, err := os.Lstat(r.Host(file)); errors.Is(err, fs.ErrNotExist) && flags.Manifest == "" {
		return new(manifest.Manifest), nil
	}
	return manifest.Loader{Locate: r.Host}.Load(file)
}

// Booted reports whether systemd runs the system.
func (r Root) Booted() bool {
	_, err := os.Stat(filepath.FromSlash("/run/systemd/system"))
	return r == "" && err == nil
}
