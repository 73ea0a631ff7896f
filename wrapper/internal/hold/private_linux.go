package hold

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
)

func (p Private) make(t *taker) error {
	if p.State == "" {
		return nil
	}
	err := p.makeHome()
	for mark, wanted := range p.Marks {
		if _, missing := os.Lstat(mark); wanted && missing != nil {
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(mark), 0o700), os.WriteFile(mark, nil, 0o600))
		} else if !wanted {
			_ = os.Remove(mark) // the file is shown either way
		}
	}
	for _, folder := range p.Folders {
		if err == nil {
			err = furnish(folder, t)
		}
	}
	if err != nil {
		return fault.New("check that you can write there and that the disk has room, or set XDG_STATE_HOME", "cannot prepare the private home in %s: %v", p.State, err)
	}
	return nil
}

// makeHome starts a new one as useradd would, so that a shell has its prompt and colours.
func (p Private) makeHome() error {
	if _, err := os.Lstat(cmp.Or(p.Home, p.State)); err == nil {
		return nil
	}
	if err := os.MkdirAll(cmp.Or(p.Home, p.State), 0o700); err != nil || p.Home == "" {
		return err
	}
	_ = os.CopyFS(p.Home, os.DirFS("/etc/skel")) // a system need not have one
	root, err := os.OpenRoot(p.Home)
	if err != nil {
		return err
	}
	defer root.Close()
	settings := firstSettings()
	if p.File != "" {
		settings[p.File] = p.Text
	}
	for name, text := range settings {
		err = cmp.Or(err, root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, []byte(text), 0o600))
	}
	return err
}

func firstSettings() map[string]string {
	return map[string]string{
		// With this file there, `git config --global` does not turn to the read-only copy of the user's settings.
		".gitconfig": "",
		// No hard link crosses from the home to the workspace, so pnpm would make a store in the project, and refuse
		// a node_modules from outside hermex. It reads the first file up to version 10, and the second from 11 on.
		".config/pnpm/rc":          "store-dir=${HOME}/.local/share/pnpm/store\n", // with ~, version 9 still moves it
		".config/pnpm/config.yaml": "storeDir: ~/.local/share/pnpm/store\n",
	}
}

// furnish makes the mount points and links in a folder that children own. A list beside the folder has those
// that hermex has made. Each launch holds a shared lock on it, since a mount goes with its mount point.
func furnish(f paths.Furnished, t *taker) error {
	list, err := os.OpenFile(filepath.Join(filepath.Dir(f.Folder), "."+filepath.Base(f.Folder)+".points"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	t.undo = append(t.undo, list.Close)
	root, err := os.OpenRoot(f.Folder)
	if errors.Is(err, fs.ErrPermission) && os.Chmod(f.Folder, 0o700) == nil {
		root, err = os.OpenRoot(f.Folder)
	}
	if err != nil {
		return err
	}
	defer root.Close()
	if unix.Flock(int(list.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		err = clearOut(root, list, f.Steps)
	}
	for unix.Flock(int(list.Fd()), unix.LOCK_SH) == unix.EINTR {
		continue
	}
	for _, step := range f.Steps {
		if err == nil && !isInPlace(root, step) {
			err = put(root, step)
			_, _ = list.WriteString(step.Path + "\x00") // without the note it only stays
		}
	}
	return err
}

// clearOut removes the empty files and folders that earlier launches have left, which a program would take for the real ones.
func clearOut(root *os.Root, list *os.File, needed []mounts.Step) error {
	text, err := io.ReadAll(list)
	names, wanted, kept := strings.Split(string(text), "\x00"), map[string]bool{}, ""
	for _, step := range needed {
		wanted[step.Path] = true
	}
	slices.Sort(names)
	for _, name := range slices.Backward(slices.Compact(names)) {
		if wanted[name] {
			kept += name + "\x00"
		} else if info, err := root.Lstat(name); err == nil && (info.Size() == 0 || !info.Mode().IsRegular()) {
			_ = root.Remove(name) // a folder that has been filled stays
		}
	}
	if err == nil && len(kept) != len(text) {
		if err = list.Truncate(0); err == nil {
			_, err = list.WriteString(kept)
		}
	}
	return err
}

func isInPlace(root *os.Root, step mounts.Step) bool {
	info, err := root.Lstat(step.Path)
	switch {
	case err != nil:
		return false
	case step.Op == mounts.Link:
		text, _ := root.Readlink(step.Path) // no other kind of file has a text
		return text == step.Text
	case step.Op == mounts.Folder && info.IsDir() && info.Mode()&0o100 == 0:
		return root.Chmod(step.Path, 0o700) == nil
	}
	return info.Mode().Type() == map[mounts.Op]fs.FileMode{mounts.Folder: fs.ModeDir}[step.Op]
}

// put moves aside what a child has left in the way. Another launch may be doing the same.
func put(root *os.Root, step mounts.Step) (err error) {
	for attempt := range 100 {
		switch step.Op {
		case mounts.Folder:
			err = root.Mkdir(step.Path, 0o755)
		case mounts.Link:
			err = root.Symlink(step.Text, step.Path)
		default:
			var f *os.File
			if f, err = root.OpenFile(step.Path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
				err = f.Close()
			}
		}
		aside := step.Path + ".moved-by-hermex-" + strconv.FormatUint(rand.Uint64()>>40, 10)
		switch {
		case err == nil || isInPlace(root, step):
			return nil
		case errors.Is(err, fs.ErrExist):
			if root.Rename(step.Path, aside) != nil {
				_ = root.Chmod(filepath.Dir(step.Path), 0o700) // the next attempt tells
			}
		case errors.Is(err, fs.ErrPermission) && attempt < 3:
			_ = root.Chmod(filepath.Dir(step.Path), 0o700)
		default:
			return err
		}
	}
	return err
}
