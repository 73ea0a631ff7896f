package lookup

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

const separators = `/\:`

// spell adds path as it is if it has an extension, then with each one of PATHEXT.
func (s *Search) spell(candidates []string, path string) []string {
	if filepath.Ext(path) != "" {
		candidates = append(candidates, path)
	}
	for extension := range strings.SplitSeq(cmp.Or(s.Extensions, ".COM;.EXE;.BAT;.CMD"), ";") {
		if extension != "" {
			candidates = append(candidates, path+strings.ToLower(extension))
		}
	}
	return candidates
}

// within returns what name means to a process that works in dir. Here a name that is not absolute
// can still start at the root of the drive, or name a drive.
func within(dir, name string) string {
	drive := filepath.VolumeName(name)
	switch {
	case os.IsPathSeparator(name[0]):
		return filepath.VolumeName(dir) + name
	case drive != "" && !strings.EqualFold(drive, filepath.VolumeName(dir)):
		return name
	}
	return dir + `\` + name[len(drive):]
}

func mayExecute(string, os.FileInfo) bool { return true }
