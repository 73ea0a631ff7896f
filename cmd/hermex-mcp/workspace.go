package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// expandDir fills in a ~ in --dir. A client starts the server without a shell, so nothing else does.
func (c *config) expandDir() {
	dir := c.set.Lookup("dir").Value
	if home, err := os.UserHomeDir(); err == nil && startsAtHome(dir.String()) {
		_ = dir.Set(home + dir.String()[1:]) // it takes any text, and the last one counts
	}
	c.relativeDir = c.set.Changed("dir") && !filepath.IsAbs(dir.String())
}

func startsAtHome(path string) bool {
	return path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
}

// tooWide objects to a workspace that holds everything only because the client started the server there.
func (s *service) tooWide() *wrapper.Error {
	if chosen := s.profile.Dir != "" && !s.relativeDir; chosen || filepath.Dir(s.dir) != s.dir && !cli.Within(s.dir, s.home) {
		return nil
	}
	return cli.Errorf("the operator should give --dir the absolute path of a project",
		"the workspace is %s, because the client started the server there, so it confines next to nothing", s.dir)
}

// workingDir gives one answer for what is missing and what is outside, so it tells nothing about the rest of the disk.
func (s *service) workingDir(cwd string) (string, error) {
	if s.home != "" && startsAtHome(cwd) {
		cwd = s.home + cwd[1:]
	} else if !filepath.IsAbs(cwd) {
		cwd = s.dir + string(filepath.Separator) + cwd
	}
	if dir, err := realFolder(cwd); err == nil && cli.Within(s.dir, dir) {
		return dir, nil
	}
	return "", cli.Errorf("leave cwd out, or name an existing folder there; links are resolved", "cwd is not a folder inside %s", s.dir)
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
