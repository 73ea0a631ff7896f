package paths

import (
	"bytes"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// notice is the content of a hidden file that git is told about. Env files, shells and make take it for a comment.
const notice = "# hermex hides this file.\n"

// tellGit gives the child a read-only copy of a git folder's info, with a line for each hidden file
// in two lists. By one, `git add -A` passes over the file. The other gives it an encoding that does
// not exist, so that git stops if it is made to add it. Where that cannot be done, the files keep masks that cannot be opened.
func (s *survey) tellGit(common string, hidden map[*node]string) {
	const longest = 1000 // git skips a line of over 2,048 bytes
	info := s.resolve(join(common, "info"))
	files := s.readInfo(info)
	if files == nil || len(hidden) == 0 {
		return
	}
	patternEscape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, " ", "?", "\t", "?", "\n", "?", "\r", "?")
	var patterns []string
	for n, name := range hidden {
		if len(name) < longest {
			n.opaque, n.text, patterns = false, notice, append(patterns, "/"+patternEscape.Replace(name))
		}
	}
	slices.Sort(patterns)
	for file, ending := range map[string]string{"exclude": "\n", "attributes": " working-tree-encoding=hidden-by-hermex\n"} {
		files[file] += "\n# hermex hides these, and keeps this folder read-only meanwhile.\n" + strings.Join(append(patterns, ""), ending)
	}
	s.overGit = append(s.overGit, mounts.Step{Op: mounts.Hollow, Path: info.real})
	for _, name := range slices.Sorted(maps.Keys(files)) {
		s.overGit = append(s.overGit, mounts.Step{Op: mounts.File, Path: join(info.real, name), Text: files[name]})
	}
	s.overGit = append(s.overGit, mounts.Step{Op: mounts.Freeze, Path: info.real})
}

// readInfo returns nil unless the folder holds only text that the child may read.
func (s *survey) readInfo(info target) map[string]string {
	if !info.isFolder() || len(info.links) > 0 || s.stateAt(info.real) == Hidden {
		return nil
	}
	entries, err := os.ReadDir(info.real)
	if err != nil || len(entries) > 16 {
		return nil
	}
	files := map[string]string{}
	for _, entry := range entries {
		if entry.Name() == "refs" { // it can be large, and only a web server reads it
			continue
		}
		file := join(info.real, entry.Name())
		text := readRegular(file, 1<<20)
		if text == nil || bytes.IndexByte(text, 0) >= 0 || s.stateAt(file) == Hidden {
			return nil
		}
		files[entry.Name()] = string(text)
	}
	return files
}
