package cli

import (
	"cmp"
	"os"
	"path/filepath"
)

// Unfinished matches the names of the files that a crash in [Replace] leaves.
const Unfinished = ".hermex-*"

// Replace writes a file in one step, and has it on the disk before it returns. The file is private until finish changes that.
func Replace(path string, data []byte, finish func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), Unfinished)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if _, err = f.Write(data); err == nil {
		err = finish(f)
	}
	if err = cmp.Or(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if folder, failure := os.Open(filepath.Dir(path)); failure == nil {
		_, _ = folder.Sync(), folder.Close() // not every system can sync a folder
	}
	return err
}
