// Package lookup finds a program on the child's PATH. exec.LookPath searches the parent's, and
// cannot tell "not runnable" from "not found".
package lookup

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
)

// A Search is where to look.
type Search struct {
	Path       string // the child's PATH
	Extensions string // the child's PATHEXT, on Windows
	Dir        string // what a name such as ./tool is relative to; empty for the working directory
	Self       string // the wrapper that is asking, if one is
	Hint       string // how to put a program on this PATH
}

// A kind is what lies at a candidate's path.
type kind int

const (
	missing kind = iota
	folder
	plainFile
	program
)

func inspect(path string) kind {
	switch info, err := os.Stat(path); {
	case err != nil:
		return missing
	case info.IsDir():
		return folder
	case mayExecute(path, info):
		return program
	}
	return plainFile
}

// IsPath reports whether name is used as it stands, without a search.
func IsPath(name string) bool { return strings.ContainsAny(name, separators) }

// Candidates lists where name may be, in order. Empty and relative PATH entries never count.
func (s *Search) Candidates(name string) []string {
	if IsPath(name) {
		if !filepath.IsAbs(name) && s.Dir != "" {
			name = within(s.Dir, name)
		}
		return s.spell(nil, name)
	}
	dirs := filepath.SplitList(s.Path)
	candidates := make([]string, 0, len(dirs))
	for _, dir := range dirs {
		if filepath.IsAbs(dir) {
			// Not Join: cleaning a/../b would be wrong where a is a link.
			candidates = s.spell(candidates, strings.TrimRight(dir, separators)+string(filepath.Separator)+name)
		}
	}
	return candidates
}

// Find returns the first candidate that can be executed. Its error has status 126 or 127.
func (s *Search) Find(name string) (string, error) {
	candidates := s.Candidates(name)
	if s.Self != "" {
		candidates = withoutSelf(candidates, s.Self)
	}
	var unusable *fault.Error
	for _, path := range candidates {
		switch kind := inspect(path); {
		case kind == program:
			return path, nil
		case kind == missing || unusable != nil:
		case kind == folder:
			unusable = fault.New("name a program", "%s is a folder", fault.Name(path))
		default:
			unusable = fault.New("chmod +x it, or check that its file system is not mounted noexec", "%s is not executable", fault.Name(path))
		}
	}
	if unusable != nil {
		return "", unusable.WithStatus(fault.NotRunnable)
	}
	missing := s.NotFound(name)
	if reason := s.passedOver(name); reason != "" {
		missing.Hint = reason
	}
	return "", missing
}

// passedOver explains a program that a shell would have found, or returns "".
func (s *Search) passedOver(name string) string {
	if s.Self != "" && slices.ContainsFunc(s.Candidates(name), func(path string) bool { return inspect(path) == program }) {
		return "a wrapper does not count as its own program; install the real one, or add its folder to path in " + s.Self
	}
	if !IsPath(name) && s.Path != "" && slices.ContainsFunc(s.Folders(), func(dir string) bool { return inspect(dir+name) == program }) {
		return "hermex does not search the empty and relative entries of PATH; give the program's path"
	}
	return ""
}

// NotFound is the error for a name that no candidate has.
func (s *Search) NotFound(name string) *fault.Error {
	hint, cause := s.Hint, "is not on the profile's PATH"
	switch before, _, assigns := strings.Cut(name, "="); {
	case assigns && !IsPath(before):
		hint, cause = "to set a variable, put --set in front of it", "is not a program"
	case strings.Contains(name, " "):
		hint, cause = "give each argument on its own, or use --sh for a shell command", "is not a program"
		name, _, _ = strings.Cut(name, " ") // the rest is arguments, which may be secret
		name += " …"
	case IsPath(name):
		hint, cause = "check the path", "does not exist"
	case s.Path == "":
		hint, cause = "give the program's full path, or a manifest with a path", "cannot be looked up: the child has no PATH"
	}
	// What os/exec would have returned, without a value that the name may hold.
	shown, _, _ := strings.Cut(name, "=")
	var behind error = &exec.Error{Name: shown, Err: exec.ErrNotFound}
	if IsPath(name) {
		behind = &fs.PathError{Op: "fork/exec", Path: shown, Err: syscall.ENOENT}
	}
	return fault.New(hint, "%s %s", fault.Name(name), cause).WithStatus(fault.NotFound).Because(behind)
}

// Folders lists where the child's own search looks, each with a separator at its end. Unlike
// hermex, a shell or execvp also follows the empty and relative entries of PATH.
func (s *Search) Folders() []string {
	const separator = string(filepath.Separator)
	folders := strings.Split(s.Path, string(filepath.ListSeparator))
	for i, dir := range folders {
		if !filepath.IsAbs(dir) {
			dir = cmp.Or(s.Dir, ".") + separator + dir
		}
		folders[i] = strings.TrimRight(dir, separators) + separator
	}
	return folders
}

// Reaches reports whether the child's own search for name passes the wrapper that is asking.
func (s *Search) Reaches(name string) bool {
	own, err := os.Stat(s.Self)
	return err == nil && slices.ContainsFunc(s.Folders(), func(folder string) bool {
		info, err := os.Stat(folder + name)
		return err == nil && os.SameFile(info, own)
	})
}

// withoutSelf drops the wrapper, and the wrappers before it: they may be what launched it.
func withoutSelf(candidates []string, self string) []string {
	own, err := os.Stat(self)
	if err != nil {
		return candidates
	}
	var kept []string
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, own) {
			kept = slices.DeleteFunc(kept, IsWrapper)
		} else {
			kept = append(kept, path)
		}
	}
	return kept
}

// IsWrapper reports whether path is a wrapper of either kind.
func IsWrapper(path string) bool { return stub.IsWrapper(readHead(path)) }

// Interpreter returns the program on a script's #! line, or "". A carriage return stays in, as it does for the kernel.
func Interpreter(path string) string {
	line, _, _ := strings.Cut(string(readHead(path)), "\n")
	line, ok := strings.CutPrefix(line, "#!")
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if !ok || len(words) == 0 {
		return ""
	}
	return words[0]
}

func readHead(path string) []byte {
	f, _, err := osfile.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head := make([]byte, stub.HeadSize)
	n, _ := io.ReadFull(f, head)
	return head[:n]
}

// Foresee returns the error that Linux's exec would give for a file that is neither a binary nor
// a script with an interpreter. It returns nil if it cannot tell.
func Foresee(path, dir string) error {
	head := readHead(path)
	switch interpreter := Interpreter(path); {
	case head == nil || bytes.HasPrefix(head, []byte("\x7fELF")):
	case interpreter != "":
		if !filepath.IsAbs(interpreter) {
			interpreter = filepath.Join(dir, interpreter)
		}
		if inspect(interpreter) == missing {
			return syscall.ENOENT
		}
	case utf8.Valid(head) && bytes.IndexByte(head, 0) < 0: // other bytes may be a format that binfmt_misc knows
		return syscall.ENOEXEC
	}
	return nil
}
