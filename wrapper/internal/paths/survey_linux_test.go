package paths

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// FuzzSurvey lets a link and a pattern be anything. Neither may show what another rule hides.
func FuzzSurvey(f *testing.F) {
	f.Add("../home/keys", "link")
	f.Add("../home/keys/key", "l*")
	f.Add("../home", "link/keys/**")
	f.Add("link", "**/link/x")
	f.Add("..", "*/*/keys")
	f.Fuzz(func(t *testing.T, text, pattern string) {
		dir := Real(t.TempDir())
		key := dir + "/home/keys/key"
		if err := errors.Join(os.MkdirAll(dir+"/home/keys", 0o700), os.Mkdir(dir+"/work", 0o700), os.WriteFile(key, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
		// The search is to stay in the test's folder, and a pattern that spells the way out may show anything.
		if Check(pattern) != nil || !strings.HasPrefix(pattern, "l") && pattern[0] != '*' || strings.Contains(pattern, "..") ||
			strings.HasPrefix(text, "/") || strings.Count(text, "..") > 1 || os.Symlink(text, dir+"/work/link") != nil {
			return
		}
		view, err := Survey(Site{
			Rules:     []Rule{{Pattern: "~/keys", State: Hidden, Source: "first"}, {Pattern: pattern, State: Writable, Source: "second"}},
			Workspace: dir + "/work", Homes: []string{dir + "/home"},
		})
		if err != nil {
			return
		}
		if view.LayOut(new(mounts.View)); view.StateOf(key).State != Hidden {
			t.Errorf("the key is %+v", view.StateOf(key))
		}
	})
}
