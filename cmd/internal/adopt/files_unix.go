//go:build unix

package adopt

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(to *os.File, from fs.FileInfo) error {
	owner := from.Sys().(*syscall.Stat_t)
	err := to.Chown(int(owner.Uid), int(owner.Gid))
	if int(owner.Uid) == os.Geteuid() && from.Mode()&0o070>>3 == from.Mode()&0o007 {
		return nil // the group makes no difference
	}
	return err
}

func isOwn(file fs.FileInfo) bool { return int(file.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }
