package paths

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/gitindex"
)

// marks are the empty files to have, or not to have, which remember that a launch has hidden a key file that git did not track.
// A child can put any name into the index. So a file that has a mark is shown only once git holds its content.
type marks map[string]bool

func markOf(s *stateMap, file string) string {
	sum := sha256.Sum256([]byte(file))
	return path.Join(s.State, "hidden", hex.EncodeToString(sum[:]))
}

// isPlainlyTracked is for a tracked file that one of private's own patterns matches.
func (m marks) isPlainlyTracked(s *stateMap, file string, e gitindex.Entry) bool {
	mark := markOf(s, file)
	if s.resolve(mark).kind == 0 {
		return s.covered[file] != Hidden
	}
	if !holds(file, e.Hash) || s.covered[file] == Hidden {
		return false
	}
	m[mark] = false
	return true
}

// markHidden also names, once, a key file that is newer than the private homes and that a commit is about to leave out. A child may have made it.
func (m marks) markHidden(s *stateMap) {
	if !s.Private {
		return
	}
	var fresh []string
	homes, _ := os.Lstat(path.Join(s.State, "homes")) // before the first launch no child has made anything
	commits := homes != nil && s.covered == nil && Mentions(s.Args, "git") && Mentions(s.Args, "add", "commit")
	for _, n := range s.nodes {
		if !n.Private || n.veils || n.State != Hidden || !n.changes() {
			continue
		}
		mark := markOf(s, n.real)
		if m[mark] = true; !commits || s.resolve(mark+".told").kind != 0 {
			continue
		}
		if info, err := os.Lstat(n.real); err == nil && !info.ModTime().Before(homes.ModTime()) {
			fresh, m[mark+".told"] = append(fresh, n.real), true
		}
	}
	if slices.Sort(fresh); fresh != nil {
		s.warn("if it holds no key, run `git add` on it outside hermex, or add --writable for it", "%s may hold a key, so it is hidden, and no commit here has it", enumerate(fresh))
	}
}
