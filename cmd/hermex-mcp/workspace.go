package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// A dirFlag stands in front of --dir while the flags are parsed. A client starts the server without a shell, so nothing else expands ~.
type dirFlag struct {
	pflag.Value
	flag     *pflag.Flag
	relative bool
}

func (d *dirFlag) intercept(flag *pflag.Flag) {
	flag.Usage = "work in `DIR`, which may start with ~; a call's cwd must lie inside it (default the working directory)"
	d.flag, d.Value, flag.Value = flag, flag.Value, d
}

// release gives package cli its own value back, which it recognises by its type.
func (d *dirFlag) release() { d.flag.Value = d.Value }

func (d *dirFlag) Set(dir string) error {
	if home, err := os.UserHomeDir(); err == nil && startsAtHome(dir) {
		dir = home + dir[1:]
	}
	d.relative = !filepath.IsAbs(dir)
	return d.Value.Set(dir)
}

func startsAtHome(path string) bool {
	return path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
}

// tooWide objects to a workspace that holds everything only because the client started the server there.
func (s *service) tooWide() *wrapper.Error {
	if chosen := s.profile.Dir != "" && !s.dirFlag.relative; chosen || filepath.Dir(s.dir) != s.dir && !cli.Within(s.dir, s.home) {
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
