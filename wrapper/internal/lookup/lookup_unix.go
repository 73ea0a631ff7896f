//go:build unix

package lookup

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

const separators = "/"

func (*Search) spell(candidates []string, path string) []string { return append(candidates, path) }

func mayExecute(path string, info fs.FileInfo) bool {
	return info.Mode().IsRegular() && unix.Faccessat(unix.AT_FDCWD, path, unix.X_OK, unix.AT_EACCESS) == nil
}

func within(dir, name string) string { return dir + "/" + name }
