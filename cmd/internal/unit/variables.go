package unit

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// An environment is the variables that a service's programs are given.
type environment struct {
	values  map[string]string // the unit's, as far as its files tell
	unread  []setting         // the env files whose variables are not among them
	own     []string          // the entries that stand in the unit itself
	manager *manager          // empty for a unit that is not installed
}

func readEnvironment(s *service, o *Options) *environment {
	e := &environment{own: ownEntries(&s.section), manager: o.system}
	if s.tree != o.tree {
		e.manager = new(manager)
	}
	var entries []string
	if s.user || s.has("User") || s.has("DynamicUser") {
		entries = []string{"HOME=/", "USER=user", "LOGNAME=user"}
	}
	if s.user {
		entries = append(entries, "XDG_RUNTIME_DIR=/")
	}
	if s.has("ExecSearchPath") {
		entries = append(entries, "PATH="+s.value("ExecSearchPath"))
	}
	entries = append(entries, e.own...)
	for _, line := range s.list("EnvironmentFile") {
		found, whole := readEnvironmentFiles(o.Root, strings.TrimPrefix(line.value, "-"))
		if entries = append(entries, found...); !whole {
			e.unread = append(e.unread, line)
		}
	}
	e.values = byName(entries)
	for _, entry := range s.words("UnsetEnvironment") {
		if name, value, exact := strings.Cut(entry, "="); !exact || e.values[name] == value {
			delete(e.values, name)
		}
	}
	return e
}

func ownEntries(s *section) (entries []string) {
	for _, name := range s.words("PassEnvironment") {
		entries = append(entries, name+"=passed")
	}
	return append(entries, s.words("Environment")...)
}

func byName(entries []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range entries {
		if name, value, assigns := strings.Cut(entry, "="); assigns && isName(name) {
			variables[name] = value
		}
	}
	return variables
}

func readEnvironmentFiles(root Root, pattern string) (entries []string, whole bool) {
	pattern, known := withoutSpecifiers(pattern)
	files, _ := filepath.Glob(root.Host(pattern)) // a bad pattern matches nothing
	whole = known && len(files) > 0
	for _, file := range files {
		var text string
		file = root.Host(root.Inside(file))
		info, err := os.Stat(file)
		if err == nil && info.Mode().IsRegular() { // a pipe would be used up
			text, err = readFile(file)
		}
		entries, whole = append(entries, cli.EnvironmentEntries(text)...), whole && err == nil
	}
	return entries, whole
}

// declared returns the variables that the profile service passes by name: the unit's own, and the manager's defaults.
func (e *environment) declared() map[string]string {
	return byName(append(e.manager.defaults, e.own...))
}

const nameLetters = "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func isName(name string) bool {
	return name != "" && strings.Contains(nameLetters, name[:1]) && strings.Trim(name, nameLetters+"0123456789") == ""
}
