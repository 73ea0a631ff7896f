package launch

import (
	"io/fs"
	"os"
	"path"
	"slices"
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
			held = append(held, temporary{folder, root, namesIn(root, ".")})
		}
	}
	return held
}

func namesIn(root *os.Root, folder string) (names []string) {
	const most = 10_000
	if f, err := root.Open(folder + "/."); err == nil {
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
		named := paths.NamesBelow(args, t.path)
		for _, name := range namesIn(t.root, ".") {
			info, err := t.root.Lstat(name)
			if err != nil || slices.Contains(t.before, name) || !named[name] && !looksLikeResult(info) {
				continue
			}
			if info.Mode().IsRegular() && info.Size() > 0 || info.IsDir() && len(namesIn(t.root, name)) > 0 {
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

// looksLikeResult passes over what tools leave for themselves: folders, sockets, locks and files with made-up names.
func looksLikeResult(info fs.FileInfo) bool {
	name := info.Name()
	return info.Mode().IsRegular() && name[0] != '.' && !strings.HasPrefix(name, "tmp") && !slices.Contains([]string{"", ".lock", ".pid", ".tmp"}, path.Ext(name))
}
