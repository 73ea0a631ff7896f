package adopt

import (
	"bufio"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A private home hides a server's own code along with all else, so its profile has to name that.

// showOwnFiles comes after all of a server's writable paths are known, since code in those shows already.
func showOwnFiles(a *adoptee, p *places, commandCode []string) {
	dir, _ := a.keys["dir"].(string)
	if dir == p.store.work(a.profileName) {
		a.keys.extend("writable", dir) // it lies in a hidden folder
	}
	workspace := resolve(cmp.Or(dir, p.startsIn(a.server)))
	open := append(resolveAll(a.keys.list("writable")), workspace)
	var shown, said []string
	show := func(paths []string, variable string) {
		slices.Sort(paths) // a folder comes before what is in it
		for _, path := range paths {
			// A link that leads to a folder which shows is still needed itself.
			place := filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
			if !mayShow(p, path) || liesIn(open, place) || liesIn(shown, place) || slices.Contains(open, resolve(path)) {
				continue
			}
			a.keys.extend("read_only", path)
			if cli.Within(resolve(path), workspace) {
				a.keys.extend("writable", workspace) // the folder's rule would beat the built-in one
			}
			if shown = append(shown, place); variable == "" {
				said = append(said, path)
			} else {
				said, a.added.Named[path] = append(said, "what "+variable+" names"), variable
			}
		}
	}
	show(neededBy(p, commandCode), "")
	show(neededBy(p, a.code[len(commandCode):]), "a setting")
	for _, s := range a.env {
		if policy.LoadsCode(s.name) {
			words := strings.FieldsFunc(s.value, func(r rune) bool { return r == ' ' || r == '=' || r == filepath.ListSeparator })
			for _, word := range slices.Concat(filepath.SplitList(s.value), words) {
				show(neededBy(p, []string{p.expandAll(word)}), s.name)
			}
		}
	}
	a.say("may read", slices.Compact(said))
}

func liesIn(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return cli.Within(folder, path) })
}

// mayShow reports whether a path is one that private hides, and that is not all of a place with other programs' keys.
func mayShow(p *places, path string) bool {
	resolved := resolve(path)
	hidden := append([]string{p.store.home, resolve(p.store.home)}, hiddenByPrivate()...)
	return exists(path) && liesIn(hidden, path) && !slices.Contains(hidden, resolved) &&
		!p.holdsHome(path) && p.hiderOf(path) != resolved && !p.inStores(resolved)
}

// neededBy lists files and folders of code along with their interpreters, and what those load.
func neededBy(p *places, code []string) (paths []string) {
	seen := map[string]bool{}
	for code = slices.Clone(code); len(code) > 0; code = code[1:] {
		file := filepath.Clean(code[0])
		if seen[file] || !exists(file) {
			continue
		}
		seen[file] = true
		paths, code = append(paths, file), append(code, resolve(file), nextLink(file), interpreterOf(file))
		folder := filepath.Dir(file)
		if top := filepath.Dir(folder); filepath.Base(folder) == "bin" && isRegular(file) {
			if isRegular(filepath.Join(top, "pyvenv.cfg")) || isFolder(filepath.Join(top, "conda-meta")) {
				paths, code = append(paths, top), append(code, filepath.Join(folder, "python"))
			}
			paths = append(paths, filepath.Join(top, "lib"), filepath.Join(top, "lib64"), filepath.Join(top, "libexec"))
		}
		if hasExtension(file, codeExtensions) && !p.holdsOtherFiles(folder) {
			paths = append(paths, folder) // a script imports its neighbours
		}
		// Node looks in each folder above, and a package may be one of several that link to one another.
		for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			if paths = append(paths, filepath.Join(folder, "node_modules")); isPackage(folder) && !p.holdsOtherFiles(folder) {
				paths = append(paths, folder)
			}
			if p.holdsHome(folder) {
				break
			}
		}
	}
	return paths
}

// nextLink follows one link of a chain, each of which has to show. It returns "" for any other file.
func nextLink(file string) string {
	target, err := os.Readlink(file)
	if err != nil || filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(resolve(filepath.Dir(file)), target)
}

// interpreterOf returns the program in a script's #! line, or "".
func interpreterOf(file string) string {
	if !isProgram(file) {
		return ""
	}
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	line, _, _ := bufio.NewReader(f).ReadLine()
	rest, isScript := strings.CutPrefix(string(line), "#!")
	if words := strings.Fields(rest); isScript && len(words) > 0 && isProgram(words[0]) {
		return words[0]
	}
	return ""
}
