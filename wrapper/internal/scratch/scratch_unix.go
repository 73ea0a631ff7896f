//go:build unix

package scratch

import "golang.org/x/sys/unix"

func writable(dir string) error {
	return unix.Faccessat(unix.AT_FDCWD, dir+"/.", unix.W_OK|unix.X_OK, unix.AT_EACCESS)
}
