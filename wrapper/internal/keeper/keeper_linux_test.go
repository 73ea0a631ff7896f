package keeper

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
)

func TestASpecArrivesWholeOrNotAtAll(t *testing.T) {
	spec := child.Spec{Path: "/p", Args: []string{"", ".", "\xff"}, Env: []string{"A=."}, Dir: "/d", KeepFD: []int{3, 100}, Ignore: []int{13}, Shield: 6}
	data := string(EncodeSpec(&spec))
	if got, whole := decodeSpec(data); !whole || !reflect.DeepEqual(got, spec) {
		t.Errorf("got %+v, %v", got, whole)
	}
	for end := range len(data) {
		if _, whole := decodeSpec(data[:end]); whole {
			t.Errorf("%q counts as whole", data[:end])
		}
	}
}

func TestDescendantsWithoutChildrenFiles(t *testing.T) {
	proc := t.TempDir()
	for pid, stat := range map[string]string{
		"10": "10 (keeper) S 1 10", "11": "11 (a) S 99 (b) S 10 10", "12": "12 (c) S 11 10", "13": "13 (d) S 10 10", "20": "20 (other) S 1 20",
	} {
		if err := os.Mkdir(filepath.Join(proc, pid), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(proc, pid, "stat"), []byte(stat), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got := descendants(proc, 10, nil); !slices.Equal(slices.Sorted(slices.Values(got)), []int{11, 12, 13}) {
		t.Errorf("got %v", got)
	}
	if got := descendants(proc, 10, map[int]bool{11: true}); !slices.Equal(got, []int{13}) {
		t.Errorf("skipping 11: %v", got)
	}
}
