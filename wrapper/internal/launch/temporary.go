package launch

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
)

// A temporary is a child's own /tmp or /var/tmp. It is held open, so that it can be listed when the child has ended.
type temporary struct {
	path   string
	root   *os.Root
	before []string // the names that lead to what a rule shows
}

// holdTemporary takes the child's root, as this process reaches it. Where it cannot, the mender warns.
func holdTemporary(childRoot string, folders []string) (held []temporary) {
	if childRoot == "" {
		return nil
	}
	for _, folder := range folders {
		if root, err := os.OpenRoot(childRoot + folder); err == nil {
			held = append(held, temporary{folder, root, namesIn(root)})
		}
	}
	return held
}

func namesIn(root *os.Root) (names []string) {
	const most = 10_000
	if f, err := root.Open("."); err == nil {
		names, _ = f.Readdirnames(most) // an empty folder gives an error
		f.Close()
	}
	return names
}

// closeTemporary warns of the results that end with the folders. args are the child's.
func closeTemporary(held []temporary, args []string) (warnings fault.Warnings) {
	const mostNamed = 5
	var lost []string
	for _, t := range held {
		for _, name := range namesIn(t.root) {
			if !slices.Contains(t.before, name) && (!isLitter(name) || paths.Mentions(args, name)) && hasContent(t.root, name) {
				lost = append(lost, fault.ShellWord(path.Join(t.path, name)))
			}
		}
		t.root.Close()
	}
	if slices.Sort(lost); lost != nil {
		warnings.Add("to keep a file, have it written in the workspace", "what the child has left in its own temporary folders is gone: %s", fault.List(lost, mostNamed))
	}
	return warnings
}

// hasContent reports whether a name is a file that is not empty, or a folder with one.
func hasContent(root *os.Root, name string) (found bool) {
	if info, err := root.Lstat(name); err != nil || !info.IsDir() {
		return err == nil && info.Mode().IsRegular() && info.Size() > 0
	}
	_ = fs.WalkDir(root.FS(), name, func(file string, entry fs.DirEntry, err error) error { // it passes on no error
		if found = err != nil || !entry.IsDir() && hasContent(root, file); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// isLitter knows the names that tools leave for themselves. It guesses at no other: a needless warning is better than a silent loss.
func isLitter(name string) bool {
	patterns := strings.Fields(`.* *.lock *.pid *.tmp *-cache v8-compile-cache-* hsperfdata_* pytest-of-* yarn--[0-9]* claude-????-cwd`)
	uid := int64(os.Getuid())
	patterns = append(patterns, "claude-"+strconv.FormatInt(uid, 10), "jest_"+strconv.FormatInt(uid, 36), "tmp."+strings.Repeat("[0-9A-Za-z]", 10)) // mktemp's
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are valid
		return matches
	})
}
