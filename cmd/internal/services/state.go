// Package services keeps the services of a manifest's [services] behind hermex, through a systemd generator.
package services

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
)

// This file stores what has been applied. A manifest is named after its content, and never changes while a drop-in names it.
// The generator lists them, so replacing that one file is the step from the old state to the new.

const (
	generatorFile  = "/etc/systemd/system-generators/hermex"
	manifestFolder = "/etc/hermex/services"
	stateMark      = "# hermex services: "
	stateVersion   = 1
)

type state struct {
	Version  int     `json:"version"`
	Launcher string  `json:"launcher"`
	Source   string  `json:"source"` // the manifest with [services]
	Services []entry `json:"services"`
}

type entry struct {
	Name     string `json:"name"`
	Profile  string `json:"profile"`
	Optional bool   `json:"optional"`
	Manifest string `json:"manifest"`
}

// readState returns an empty state if nothing has been applied.
func readState(root unit.Root) (s state, err error) {
	text, err := os.ReadFile(root.Host(generatorFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	} else if err != nil {
		return s, cli.Errorf("run this as root", "%v", err)
	}
	_, rest, _ := strings.Cut(string(text), "\n"+stateMark)
	switch err := json.NewDecoder(strings.NewReader(rest)).Decode(&s); {
	case err != nil:
		return s, cli.Errorf("delete it, and run `hermex services apply`", "%s is not as hermex wrote it", generatorFile)
	case s.Version > stateVersion:
		return s, cli.Errorf("upgrade hermex", "a later hermex wrote %s", generatorFile)
	}
	return s, nil
}

// script is the generator. If hermex itself is gone or fails, no service runs unwrapped in silence.
func (s state) script() []byte {
	word := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	record, _ := json.Marshal(s) // it has only strings, numbers and truth values
	lines := []string{
		"#!/bin/sh",
		"# Written by `hermex services apply`. `hermex services remove` takes it away.",
		stateMark + string(record),
		`early=${2:-$1}`,
		word(s.Launcher) + ` services generate "$early" && exit`,
		`without() { mkdir -p "$early/$1.d" && printf '[Service]\n%b\n' "$2" >"$early/$1.d/` + unit.DropInName + `"; }`,
		`say="+/bin/sh -c 'echo hermex is missing or has failed in ` + generatorFile + `, so this service"`,
		`required="RootDirectory=\nRootImage=\nExecStopPost=\nExecCondition=\nExecCondition=$say does not start; exit 255'"`,
		`optional="ExecCondition=-$say runs unwrapped'"`,
	}
	for _, e := range s.Services {
		lines = append(lines, "without "+word(e.Name)+map[bool]string{false: ` "$required"`, true: ` "$optional"`}[e.Optional])
	}
	return []byte(strings.Join(lines, "\n") + "\n")
}

// store leaves the old state whole if it fails.
func store(root unit.Root, old, next state, manifests map[string][]byte) error {
	var err error
	for _, e := range next.Services {
		if err == nil {
			err = write(root, e.Manifest, manifests[e.Manifest], 0o644)
		}
	}
	if err == nil {
		err = write(root, generatorFile, next.script(), 0o755)
	}
	if err != nil {
		_ = prune(root, old) // the first error is the cause
	}
	return err
}

func write(root unit.Root, file string, data []byte, mode fs.FileMode) error {
	place := filepath.Join(root.Host(path.Dir(file)), path.Base(file)) // a link there is replaced, and not followed
	old, _ := os.ReadFile(place)
	if info, err := os.Lstat(place); err == nil && info.Mode() == mode && slices.Equal(old, data) {
		return nil
	}
	err := makeFolder(root.Host(path.Dir(file)))
	if err == nil {
		err = cli.Replace(place, data, func(f *os.File) error { return f.Chmod(mode) })
	}
	if err != nil {
		return cli.Errorf("run this as root, and check that the disk has room", "nothing is changed, since %s cannot be written: %v", file, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

// makeFolder makes one that every service's user can enter, whatever the umask is.
func makeFolder(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return cmp.Or(makeFolder(filepath.Dir(folder)), os.Mkdir(folder, 0o755), os.Chmod(folder, 0o755))
}

// prune removes the files that a state does not use. One that stays does no harm, and the next run tries again.
// A manifest whose hosts a running service follows becomes a link, and only that can fail.
func prune(root unit.Root, kept state) error {
	used := map[string]bool{}
	for file, e := range outlived(root, kept) {
		if err := lead(file, e.Manifest); err != nil {
			return cli.Errorf("check that the disk has room, and run `hermex services apply` again",
				"the change is stored, but the running %s keeps its earlier hosts: %v", e.Name, cmp.Or(errors.Unwrap(err), err))
		}
		used[path.Base(file)] = true
	}
	for _, e := range kept.Services {
		used[path.Base(e.Manifest)] = true
	}
	for _, folder := range []string{manifestFolder, path.Dir(generatorFile)} {
		entries, _ := os.ReadDir(root.Host(folder))
		for _, e := range entries {
			unfinished, _ := path.Match(cli.Unfinished, e.Name())
			if unfinished || folder == manifestFolder && isManifestName(e.Name()) && !used[e.Name()] {
				_ = os.Remove(filepath.Join(root.Host(folder), e.Name()))
			}
		}
		_ = os.Remove(root.Host(folder)) // if it is empty
	}
	return nil
}
