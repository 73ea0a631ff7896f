// Package paths works out what a child sees of the files: which paths the rules match, which rule
// wins at each, and which mounts bring that about. It reads the file system and changes nothing.
//
// An earlier child may have prepared all that it could write to. So nothing that is found there
// may show more than the rules would show without it.
package paths

import (
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A State is how a child sees a path. A higher one is stricter.
type State int

// The states. Writable is how the host has it, and so the state of a path without a rule.
const (
	Writable State = iota
	ReadOnly
	Hidden
)

func (s State) String() string { return [...]string{"writable", "read-only", "hidden"}[s] }

// Key is the manifest's key for the state.
func (s State) Key() string { return [...]string{"writable", "read_only", "hide"}[s] }

// A Rule is one entry of hide, read_only or writable.
//
// A built-in rule can also start with $NAME, for a variable of the caller, or with !, for an
// exception to the built-in rules of hide.
type Rule struct {
	Pattern string
	State   State
	Source  string // where it was written, for explanations
	BuiltIn bool
	Private bool // it is one of the built-in profile of that name
}

// Check refuses a pattern that cannot mean what its author thinks.
func Check(pattern string) error {
	parts := strings.Split(path.Clean(pattern), "/")
	_, braced, _ := strings.Cut(pattern, "{")
	braced, _, closed := strings.Cut(braced, "}")
	_, afterStar, _ := strings.Cut(pattern, "*")
	switch {
	case pattern == "":
		return fault.New(`fill it in; "." is the workspace`, "is empty")
	case pattern[0] == '~' && parts[0] != "~" && !strings.HasPrefix(pattern, "~/"):
		return fault.New("write the full path; ~ is only the caller's own home", "%q names another user's home", pattern)
	case pattern[0] == '$' || strings.Contains(pattern, "${"):
		return fault.New("write the path itself, with ~ for the home", "%q holds a variable, which is not expanded", pattern)
	case closed && strings.Contains(braced, ","):
		return fault.New("give each path on its own; write * for a brace that is part of a name", "%q has a list in braces, which is not expanded", pattern)
	case pattern[0] == '!':
		return fault.New("give the exception to read_only or writable; write ./! for a name that starts so", "%q is a negation", pattern)
	case slices.ContainsFunc(parts, func(part string) bool { return part != "**" && strings.Contains(part, "**") }):
		return fault.New("write **/*.pem for such files at any depth", "%q has ** inside a name", pattern)
	case slices.Contains(strings.Split(afterStar, "/")[1:], ".."):
		return fault.New("write the path without it", "%q has .. after a wildcard", pattern)
	}
	return nil
}

// Within reports whether a clean path is a folder or lies below it.
func Within(file, folder string) bool {
	rest, found := strings.CutPrefix(file, folder)
	return found && folder != "" && (rest == "" || rest[0] == '/' || folder == "/")
}

// parent is path.Dir for a clean, absolute path.
func parent(file string) string { return file[:max(strings.LastIndexByte(file, '/'), 1)] }

func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

func relative(file, folder string) string {
	return strings.TrimPrefix(file[len(folder):], "/")
}

// IsDescriptor recognises a path such as /dev/stdin, which means another file in each process.
func IsDescriptor(file string) bool {
	return strings.HasPrefix(file, "/proc/") || strings.HasPrefix(file, "/dev/") && !strings.HasPrefix(file, "/dev/shm/")
}
