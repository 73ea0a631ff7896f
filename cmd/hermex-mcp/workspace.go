package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// A workspace is where commands run.
type workspace struct {
	dir  string // absolute, with links resolved
	home string // the caller's; may be empty
}

func findWorkspace(dir string) (w workspace, err error) {
	if w.dir, err = realFolder(cmp.Or(dir, ".")); err != nil {
		return w, cli.Errorf("give --dir a folder that exists", "cannot use the workspace: %v", err)
	}
	if home, err := os.UserHomeDir(); err == nil {
		w.home, _ = realFolder(home) // a home that is not there needs no warning
	}
	return w, nil
}

func startsAtHome(path string) bool {
	return path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
}

// tooWide objects to a workspace that holds everything only because the client started the server there.
func (w workspace) tooWide(chosen bool) *wrapper.Error {
	if chosen || filepath.Dir(w.dir) != w.dir && !cli.Within(w.dir, w.home) {
		return nil
	}
	return cli.Errorf("the operator should give --dir the absolute path of a project",
		"the workspace is %s, because the client started the server there, so it confines next to nothing", w.dir)
}

// workingDir gives one answer for what is missing and what is outside, so it tells nothing about the rest of the disk.
func (w workspace) workingDir(cwd string) (string, error) {
	if w.home != "" && startsAtHome(cwd) {
		cwd = w.home + cwd[1:]
	} else if !filepath.IsAbs(cwd) {
		cwd = w.dir + string(filepath.Separator) + cwd
	}
	if dir, err := realFolder(cwd); err == nil && cli.Within(w.dir, dir) {
		return dir, nil
	}
	return "", cli.Errorf("leave cwd out, or name an existing folder there; links are resolved", "cwd is not a folder inside %s", w.dir)
}

func (w workspace) shortPath(path string) string {
	for _, base := range [][2]string{{w.dir, "."}, {w.home, "~"}} {
		if cli.Within(base[0], path) && filepath.Dir(base[0]) != base[0] {
			return base[1] + path[len(base[0]):]
		}
	}
	return path
}

// realFolder returns the absolute path of a folder, with links resolved.
func realFolder(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err == nil && !filepath.IsAbs(path) {
		var here string
		if here, err = os.Getwd(); err == nil {
			path, err = filepath.EvalSymlinks(here + string(filepath.Separator) + path)
		}
	}
	if err == nil {
		_, err = os.Stat(path + string(filepath.Separator) + ".")
	}
	return path, err
}
