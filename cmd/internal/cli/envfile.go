package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// This file finds the names that a service's EnvironmentFile= declares when a step starts.

// AllNames is the argument of --allow-from for a service whose names no file tells.
const AllNames = "all"

// allowFrom passes the variables of these files. systemd has read them as root. If this
// process may not, it cannot tell their names from the others that systemd has set, and passes all.
func allowFrom(p *manifest.Profile, patterns []string) {
	var entries []string
	for _, pattern := range patterns {
		files, _ := filepath.Glob(pattern) // a bad pattern matches nothing
		if !strings.ContainsAny(pattern, "*?[") {
			files = []string{pattern}
		} else if len(files) == 0 {
			files = []string{filepath.Dir(pattern)} // which may be closed
		}
		for _, file := range files {
			text, err := readDeclared(file)
			if entries = append(entries, EnvironmentEntries(text)...); pattern == AllNames || errors.Is(err, fs.ErrPermission) {
				entries = append(entries, os.Environ()...)
			}
		}
	}
	p.Allow = slices.Clone(p.Allow)
	for _, entry := range entries {
		if name, _, _ := strings.Cut(entry, "="); name != "" && !strings.Contains(name, "*") {
			p.Allow = append(p.Allow, policy.Rule{Pattern: name, Source: "the unit"})
		}
	}
}

func readDeclared(file string) (string, error) {
	info, err := os.Stat(file)
	switch {
	case err == nil && info.IsDir():
		_, err = os.ReadDir(file)
	case err == nil && info.Mode().IsRegular(): // a pipe would wait
		var data []byte
		data, err = os.ReadFile(file)
		return string(data), err
	}
	return "", err
}

// EnvironmentEntries reads an EnvironmentFile=. It follows quotes and backslashes to the end of each
// value, since a line of a key in PEM form would otherwise be shown as a name.
func EnvironmentEntries(text string) (entries []string) {
	for text != "" {
		text = strings.TrimLeft(text, " \t\r\n\ufeff")
		end := strings.IndexAny(text, "=\n")
		if end < 0 {
			break
		}
		if text[0] == '#' || text[0] == ';' || text[end] == '\n' {
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		name := strings.TrimRight(text[:end], " \t")
		var value string
		value, text = environmentValue(strings.TrimLeft(text[end+1:], " \t"))
		entries = append(entries, name+"="+value)
	}
	return entries
}

func environmentValue(text string) (value, rest string) {
	var read strings.Builder
	var quote byte
	bare := false // a quote after unquoted text means itself
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(text):
			i++
			read.WriteByte(text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && c == '\n':
			return strings.TrimSpace(read.String()), text[i:]
		case quote == 0 && !bare && (c == '"' || c == '\''):
			quote = c
		default:
			bare = bare || quote == 0 && c != ' ' && c != '\t'
			read.WriteByte(c)
		}
	}
	return strings.TrimSpace(read.String()), ""
}
