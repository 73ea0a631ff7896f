package paths

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// notice is the content of a hidden file that git is told about. Env files, shells and make take it for a comment.
const notice = "# hermex hides this file.\n"

const longestPattern = 1000 // git skips a line of over 2,048 bytes

// pattern matches one of git's names in a list of attributes or of what to ignore.
func pattern(name string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, " ", "?", "\t", "?", "\n", "?", "\r", "?").Replace(name)
}

// tellGit returns the mounts for each info folder. told has those that have a copy.
func tellGit(s *stateMap, code *gitCode, trees []*workTree, told map[string]bool) (steps []mounts.Step) {
	sharing := map[string][]*workTree{}
	for _, t := range trees {
		sharing[t.common] = append(sharing[t.common], t)
	}
	for _, t := range trees {
		if sharing[t.common][0] != t {
			continue
		}
		if info := s.resolve(join(t.common, "info")); s.covered == nil || told[info.real] { // a copy cannot be added under a running git
			copied := copyInfo(s, code, info, sharing[t.common])
			steps, told[info.real] = append(steps, copied...), told[info.real] || copied != nil
		}
	}
	return steps
}

// copyInfo gives the child a read-only copy of the info folder that some work trees share, with a line for each hidden file
// in two lists. By one, `git add -A` passes over the file. The other gives it an encoding that does
// not exist, so that git stops if it is made to add it, and keeps it out of patches. Where that cannot be done, the files keep masks that cannot be opened.
func copyInfo(s *stateMap, code *gitCode, info target, trees []*workTree) []mounts.Step {
	files := readInfo(s, info)
	if files == nil {
		if s.Sealed && trees[0].obstacle != "" && s.resolve(join(trees[0].folder, "HEAD")).kind != 0 {
			s.warn("make it a plain folder", "%s cannot be copied, so nothing stops git from failing halfway at %s", info.real, trees[0].obstacle)
		}
		return nil
	}
	var patterns []string
	for _, t := range trees {
		for name, n := range t.protected {
			if n.State == Hidden && !n.isFolder() && s.nodes[n.real] == n && len(name) < longestPattern {
				n.opaque, n.text, patterns = false, notice, append(patterns, pattern(name))
			}
		}
	}
	guards := guard(s, code, info.real, trees)
	if patterns == nil && guards == nil {
		return nil
	}
	slices.Sort(patterns)
	for file, ending := range map[string]string{"exclude": "\n", "attributes": " working-tree-encoding=hidden-by-hermex -diff\n"} {
		files[file] += "\n# hermex hides these, and keeps this folder read-only meanwhile.\n" + strings.Join(append(patterns, ""), ending)
	}
	steps := []mounts.Step{{Op: mounts.Hollow, Path: info.real}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		steps = append(steps, mounts.Step{Op: mounts.File, Path: join(info.real, name), Text: files[name]})
	}
	return append(append(steps, guards...), mounts.Step{Op: mounts.Freeze, Path: info.real})
}

// readInfo returns the folder's text files, or nil unless the child may read them and each that git reads is among them.
func readInfo(s *stateMap, info target) map[string]string {
	entries, err := os.ReadDir(info.real)
	if err != nil || len(info.links) > 0 || s.stateAt(info.real) == Hidden {
		return nil
	}
	files := map[string]string{}
	for _, entry := range entries {
		needed := slices.Contains([]string{"exclude", "attributes", "sparse-checkout", "grafts"}, entry.Name())
		if !needed && (len(files) > 16 || entry.Name() == "refs" || entry.Name() == "hermex") { // refs can be large, and only a web server reads it
			continue
		}
		file := s.resolve(join(info.real, entry.Name())).real
		text := s.readSettings(file)
		stat, err := os.Stat(file)
		whole := err == nil && stat.Mode().IsRegular() && stat.Size() == int64(len(text))
		if s.stateAt(file) == Hidden || needed && !whole {
			return nil
		}
		if whole {
			files[entry.Name()] = text
		}
	}
	return files
}
