package adopt

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do, since a file takes its access list from its folder.
func copyOwner(*os.File, fs.FileInfo) error { return nil }

// isOwn goes by no owner, since an administrator's files belong to a group.
func isOwn(fs.FileInfo) bool { return true }
