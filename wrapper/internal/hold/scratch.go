package hold

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A Scratch is the folder that holds a child's scratch HOME and TMPDIR.
type Scratch string

// NameScratch names one in the caller's temporary folder, and makes nothing.
func NameScratch(env []string) (Scratch, error) {
	path, err := environ.TempName(env, "hermex-")
	if err == nil {
		err = osfile.Writable(filepath.Dir(path))
	}
	return Scratch(path), cannotMake(err)
}

// make makes it, for this user alone.
func (d Scratch) make() error {
	if err := os.Mkdir(string(d), 0o700); err != nil {
		return cannotMake(err)
	}
	err := cmp.Or(os.Mkdir(d.Home(), 0o700), os.Mkdir(d.Temp(), 0o700))
	if err != nil {
		_ = os.RemoveAll(string(d))
	}
	return cannotMake(err)
}

func cannotMake(err error) error {
	if err == nil {
		return nil
	}
	return fault.New("set TMPDIR to a folder that you can write to", "cannot make a scratch home: %v", fault.Cause(err))
}

// Home is the child's HOME.
func (d Scratch) Home() string { return filepath.Join(string(d), "home") }

// Temp is the child's TMPDIR.
func (d Scratch) Temp() string { return filepath.Join(string(d), "tmp") }

// remove deletes it all, read-only folders too. It follows no link and enters no mount.
func (d Scratch) remove() error {
	if d.holdsMount() {
		return fault.New("unmount it, then remove the folder", "the scratch home %s is kept, since something is mounted in it", d)
	}
	if os.RemoveAll(string(d)) == nil {
		return nil
	}
	d.unlock()
	if err := os.RemoveAll(string(d)); err != nil {
		return fault.New("remove it by hand", "cannot remove the scratch home %s: %v", d, fault.Cause(err))
	}
	return nil
}

// unlock makes every folder writable. What it cannot mend, the removal reports.
func (d Scratch) unlock() {
	if info, err := os.Lstat(string(d)); err != nil || !info.IsDir() || os.Chmod(string(d), 0o700) != nil {
		return
	}
	if root, err := os.OpenRoot(string(d)); err == nil {
		unlockBelow(root)
	}
}

// unlockBelow walks by hand, since io/fs refuses names that are not UTF-8. It closes root.
func unlockBelow(root *os.Root) {
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() && root.Chmod(entry.Name(), 0o700) == nil {
			if below, err := root.OpenRoot(entry.Name()); err == nil {
				unlockBelow(below)
			}
		}
	}
}

func (d Scratch) holdsMount() bool {
	table, _ := os.ReadFile("/proc/self/mounts") // only Linux has it
	escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(string(d))
	return strings.Contains(string(table), " "+escaped+"/") || strings.Contains(string(table), " "+escaped+" ")
}
