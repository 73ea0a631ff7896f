package paths

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A scene is a site with its workspace, homes and repositories found. No rule has a part in it.
type scene struct {
	Site // with the real path of the workspace
	resolver
	homes     []string // real paths
	anchors   []string // what has to stay, so that ~ and the workspace mean the same at the next launch
	searched  []string // where the built-in patterns with ** start
	aboveHome bool     // the workspace is

	repositories map[string]*repository // by folder
}

func locate(site Site) scene {
	s := scene{Site: site, resolver: resolver{}, repositories: map[string]*repository{}}
	workspace := s.resolve(s.Workspace)
	if s.Workspace = workspace.real; s.State != "" || slices.ContainsFunc(s.Rules, func(r Rule) bool { return r.Pattern[0] != '/' && r.Pattern[0] != '~' }) {
		s.anchors = slices.Concat(workspace.links, []string{workspace.real})
	}
	for _, written := range site.Homes {
		if home := s.resolve(written); !slices.Contains(s.homes, home.real) {
			s.homes, s.anchors = append(s.homes, home.real), slices.Concat(s.anchors, home.links)
		}
	}
	s.aboveHome = s.Workspace == "/" || s.holdsHome(s.Workspace) && !slices.Contains(s.homes, s.Workspace)
	s.searched = []string{s.Workspace}
	return s
}

// holdsHome reports whether a folder is a home or lies above one.
func (s *scene) holdsHome(folder string) bool {
	return folder == "/" || slices.ContainsFunc(s.homes, func(home string) bool { return Within(home, folder) })
}

func (s *scene) configHome() string {
	if folder := s.Getenv("XDG_CONFIG_HOME"); path.IsAbs(folder) {
		return folder
	}
	return join(s.homes[0], ".config")
}

// place returns the file that git means by a path in its configuration.
func (s *scene) place(folder, file string) string {
	if rest, found := strings.CutPrefix(file, "~/"); found && len(s.homes) > 0 {
		return join(s.homes[0], rest)
	}
	return from(folder, file)
}

// isNear reports whether a work tree lies inside what is searched, or around it.
func (s *scene) isNear(top string) bool {
	return slices.ContainsFunc(s.searched, func(folder string) bool { return Within(top, folder) || Within(folder, top) })
}

// repositoryOf returns the work tree that a folder is in, or nil.
func (s *scene) repositoryOf(folder string) *repository {
	if r, known := s.repositories[folder]; known {
		return r
	}
	var r *repository
	git := s.resolve(join(folder, ".git"))
	if git.kind == unix.S_IFREG {
		git = s.pointer(git.real, "gitdir: ")
	}
	switch {
	case git.isFolder():
		r = &repository{top: folder, folder: git.real, common: git.real}
		if worktrees := parent(git.real); path.Base(worktrees) == "worktrees" {
			r.common = parent(worktrees)
		}
	case folder != "/":
		r = s.repositoryOf(parent(folder))
	}
	s.repositories[folder] = r
	return r
}

// ownsFolder reports whether the git folder is this work tree's. A child can write a .git that
// points anywhere, so there has to be a sign of it in a place that the child does not choose.
func (s *scene) ownsFolder(r *repository) bool {
	dotGit := join(r.top, ".git")
	if r.common != r.folder {
		return !Within(r.folder, s.Workspace) && s.pointer(join(r.folder, "gitdir"), "").real == dotGit
	}
	if r.top != "/" {
		if outer := s.repositoryOf(parent(r.top)); outer != nil && !s.holdsHome(outer.top) && Within(r.folder, join(outer.folder, "modules")) {
			return true // a submodule
		}
	}
	return r.folder == dotGit
}

// isTracked reports whether git tracks a file or one in a folder. A child can make it so, and the path is then watched.
func (s *scene) isTracked(file string) bool {
	r := s.repositoryOf(parent(file))
	if r == nil || Within(file, r.common) || Within(file, r.folder) || s.holdsHome(r.top) {
		return false
	}
	for e, err := range r.entries(s.resolver) {
		if err == nil && Within(string(e.Path), relative(file, r.top)) {
			return true
		}
	}
	return false
}
