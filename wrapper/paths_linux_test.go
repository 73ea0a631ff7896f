package wrapper_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hermex-dev/hermex/wrapper"
)

// Unlike the rest of /dev, this folder holds ordinary files, which a child could change.
func TestAManifestInSharedMemoryIsReadOnly(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "hermex-test-") //nolint:usetesting // it has to lie there
	if err != nil {
		lacks(t, "a writable /dev/shm")
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	w, err := wrapper.Load(write(t, dir+"/m.toml", "[profiles.default]\nhide = [\""+dir+"/keys\"]\n"))
	if err != nil {
		t.Fatal(err)
	}
	e, _ := w.Explain(wrapper.Request{}) // The rules are there even on a host that cannot apply them.
	if !slices.ContainsFunc(e.Paths, func(r wrapper.PathRule) bool { return filepath.Base(r.Path) == "m.toml" && r.State == "read-only" }) {
		t.Errorf("the manifest is not protected: %+v", e.Paths)
	}
}
