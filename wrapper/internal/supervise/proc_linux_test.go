package supervise

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"testing"
)

func TestDescendantsWithoutChildrenFiles(t *testing.T) {
	fs := procFS{dir: t.TempDir()}
	for pid, stat := range map[string]string{
		"10": "10 (keeper) S 1 10 10", "11": "11 (a) S 99 (b) S 10 10 10", "12": "12 (c) Z 11 10 12", "13": "13 (d) S 10 10 10", "20": "20 (other) S 1 20 20",
	} {
		if err := errors.Join(os.Mkdir(filepath.Join(fs.dir, pid), 0o755), os.WriteFile(filepath.Join(fs.dir, pid, "stat"), []byte(stat), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if got := fs.descendants(10, nil); got != nil {
		t.Errorf("a /proc that does not know this process was believed: %v", got)
	}
	if err := os.Symlink(strconv.Itoa(os.Getpid()), fs.dir+"/self"); err != nil {
		t.Fatal(err)
	}
	want := []process{{11, 10, "a) S 99 (b", false, false}, {13, 10, "d", false, false}, {12, 12, "c", true, false}}
	if got := fs.descendants(10, nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
	if got := fs.descendants(10, map[int]bool{11: true}); !reflect.DeepEqual(got, want[1:2]) {
		t.Errorf("skipping 11: %v", got)
	}
}
