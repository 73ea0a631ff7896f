package profile

import (
	"io/fs"
	"os"
)

// checkWriters finds nothing, since hermex does not read the access control lists of Windows.
func checkWriters(*os.File, fs.FileInfo) error { return nil }
