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
	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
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

// isLitter recognises what tools leave for themselves. In doubt a name is a result: a needless warning is better than a silent loss.
func isLitter(name string) bool {
	patterns := ".* tmp* *.lock *.pid *.tmp v8-compile-cache-*"
	if path.Ext(name) == "" { // codex-review.md is a result
		patterns += " *-cache hsperfdata_* pytest-of-* go-build* pip-* yarn--* jest_* claude* codex* gemini* opencode*"
	}
	if slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool { return wildcard.Match(pattern, name) }) {
		return true
	}
	// A made-up name ends in a pid or a uid, which is no year or date, or in what mktemp has chosen.
	last := name[strings.LastIndexAny(name, "-._")+1:]
	if number, err := strconv.Atoi(last); err == nil {
		return last != name && (number == 0 || number > 99) && number/100 != 20 && len(last) < 8
	}
	return last != name && len(last) >= 6 && last[1:] != strings.ToLower(last[1:]) && last != strings.ToUpper(last)
}
