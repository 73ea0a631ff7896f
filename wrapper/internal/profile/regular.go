package profile

import (
	"errors"
	"io"
	"io/fs"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// A regularFile is the content of a file, and what held for the file that it was read from.
type regularFile struct {
	data    []byte
	info    fs.FileInfo
	exposed error // another user can write it
}

func readRegular(path string) (r regularFile, err error) {
	unreadable := func(err error) error {
		return fault.New("see that it exists, and that this user can read it", "cannot read %s: %v", path, fault.Cause(err))
	}
	f, info, err := osfile.OpenRegular(path)
	if errors.Is(err, osfile.ErrIrregular) {
		return r, fault.New("put a file there, and not a folder, a pipe or a device", "%s is not a regular file", path)
	} else if err != nil {
		return r, unreadable(err)
	}
	defer f.Close()
	r.info = info
	// Some files in /proc have no size and no end.
	if r.data, err = io.ReadAll(io.LimitReader(f, min(r.info.Size(), maxSize+1))); err != nil {
		return r, unreadable(err)
	}
	r.exposed = checkWriters(f, r.info)
	return r, nil
}
