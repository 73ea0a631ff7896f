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

func inspect(path string) kind {
	switch info, err := os.Stat(path); {
	case err != nil:
		return missing
	case info.IsDir():
		return folder
	}
	return program
}
