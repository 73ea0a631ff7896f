package paths

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// This file finds what the programs on PATH need of the folders that private hides.

// A programFinder remembers the folders that it has been through.
type programFinder struct {
	*stateMap
	seen map[string]bool
}

// showPrograms takes a first decision, by which it passes over all that the child sees anyway.
func showPrograms(states *stateMap) {
	s, before := programFinder{states, map[string]bool{}}, len(states.matches)
	for _, folder := range s.Path {
		if !path.IsAbs(folder) || s.seen[folder] {
			continue
		}
		s.seen[folder] = true
		t := s.resolve(folder)
		if !t.isFolder() || s.holdsHome(t.real) || !s.isVeiled(t.real) && !slices.ContainsFunc(t.links, s.isVeiled) || !s.isHonestLink(folder, t) {
			continue
		}
		if top := strings.TrimSuffix(t.real, "/bin"); !slices.ContainsFunc(t.links, s.isVeiled) && s.isPnpmHome(top) {
			s.showPnpm(top)
			continue
		}
		s.show(folder, ReadOnly, "it is on the child's PATH")
		if s.isVeiled(t.real) {
			s.showInstallation(t.real)
			s.showLinked(t.real)
		}
	}
	if len(s.matches) > before {
		s.decide()
	}
}

// isHonestLink distrusts a link that an earlier child may have made in its workspace, such as .venv/bin to ~/Documents.
func (s programFinder) isHonestLink(folder string, t target) bool {
	inHome := func(link string) bool { return slices.Contains(s.homes, parent(link)) }
	return path.Base(folder) == path.Base(t.real) || !slices.ContainsFunc(t.links, func(link string) bool { return !inHome(link) })
}

// showInstallation shows what lies beside a folder of programs and belongs to them.
func (s programFinder) showInstallation(bin string) {
	top := parent(bin)
	if name := path.Base(bin); name != "bin" && name != "sbin" || s.holdsHome(top) || s.seen[top+"/"] {
		return
	}
	s.seen[top+"/"] = true
	const about = "programs on the child's PATH need it"
	has := func(name string) bool { t := s.resolve(join(top, name)); return t.kind != 0 && t.links == nil }
	shared := path.Base(top) == ".local" // its share has every program's data
	// These mark a Python environment, conda, Go and Java. An earlier child could leave one in a project.
	if !shared && slices.ContainsFunc([]string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/modules"}, has) &&
		!slices.ContainsFunc([]string{".git", ".env"}, has) {
		s.show(top, ReadOnly, about)
		return
	}
	for _, name := range []string{"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"} {
		if has(name) && (name != "share" || !shared) {
			s.show(join(top, name), ReadOnly, about)
		}
	}
}

// showLinked shows the programs that the links in a folder lead to, and none of their neighbours.
func (s programFinder) showLinked(folder string) {
	entries, _ := os.ReadDir(folder) // the child cannot list it either
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		link := join(folder, entry.Name())
		t := s.resolve(link)
		var info unix.Stat_t
		if t.kind != unix.S_IFREG || unix.Stat(t.real, &info) != nil || info.Mode&0o111 == 0 {
			continue
		}
		const about = "a link on the child's PATH leads to it"
		s.show(link, ReadOnly, about)
		if above, _, packaged := strings.Cut(t.real, "/node_modules/"); packaged {
			s.show(above+"/node_modules", ReadOnly, about)
		} else if s.isVeiled(t.real) {
			s.showInstallation(parent(t.real))
		}
	}
}

func (s programFinder) isPnpmHome(folder string) bool {
	return path.Base(folder) == "pnpm" && s.isVeiled(folder) && !s.holdsHome(folder) &&
		(folder == s.Getenv("PNPM_HOME") || slices.Contains(s.homes, strings.TrimSuffix(folder, "/.local/share/pnpm")))
}

// showPnpm shows PNPM_HOME without its store. The child needs a store of its own at that very path, since node_modules records it.
func (s programFinder) showPnpm(top string) {
	const about = "pnpm or one of its global packages needs it"
	if s.seen[top+"/"] {
		return
	}
	s.seen[top+"/"] = true
	// Versions show one at a time, so that pnpm can fetch another for a project.
	for _, file := range slices.Concat(globIn(top, "*"), globIn(top, ".tools/*/*")) {
		if name := path.Base(file); name != "store" && name != ".tools" && s.resolve(file).links == nil {
			s.show(file, ReadOnly, about)
		}
	}
	s.showLinked(top)
	s.showLinked(join(top, "bin"))
	// From version 11 on, a global package is a link into the store, and so is each package that it needs.
	for folders := globIn(top, "global/v*/*/node_modules"); len(folders) > 0; folders = folders[1:] {
		for _, link := range slices.Concat(globIn(folders[0], "*"), globIn(folders[0], "@*/*")) {
			if own, _, found := strings.Cut(s.resolve(link).real, "/node_modules/"); found && Within(own, join(top, "store")) && !s.seen[own] {
				s.seen[own] = true
				s.show(own, ReadOnly, about)
				folders = append(folders, join(own, "node_modules"))
			}
		}
	}
}

// globIn returns what a pattern matches in a folder, whose own name is no pattern.
func globIn(folder, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(folder), pattern) // only a malformed pattern is an error
	for i, name := range names {
		names[i] = join(folder, name)
	}
	return names
}
