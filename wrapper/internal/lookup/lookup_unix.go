//go:build unix

package lookup

import "golang.org/x/sys/unix"

const separators = "/"

func (*Search) spell(candidates []string, path string) []string { return append(candidates, path) }

// inspect spares os.Stat's allocations: most candidates are missing.
func inspect(path string) kind {
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	for err == unix.EINTR {
		err = unix.Stat(path, &stat)
	}
	switch format := stat.Mode & unix.S_IFMT; {
	case err != nil:
		return missing
	case format == unix.S_IFDIR:
		return folder
	case format == unix.S_IFREG && unix.Faccessat(unix.AT_FDCWD, path, unix.X_OK, unix.AT_EACCESS) == nil:
		return program
	}
	return plainFile
}

func within(dir, name string) string { return dir + "/" + name }
