package descriptors

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

func inheritAt(t *testing.T, least, flags int) int {
	t.Helper()
	opened, err := unix.Open("/", flags|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(opened)
	fd, err := unix.FcntlInt(uintptr(opened), unix.F_DUPFD, least)
	if err != nil {
		testkit.Lacks(t, fmt.Sprintf("a limit of over %d descriptors: %v", least, err))
	}
	t.Cleanup(func() { syscall.Close(fd) })
	return fd
}

// This comes first, since the kernel's table never shrinks.
func TestNoLockableDescriptorIsMissed(t *testing.T) {
	NewSweep().CloseOnExec(nil)
	var want []int
	for _, least := range []int{3, 63, 64, 255, 256} {
		if want = append(want, inheritAt(t, least, unix.O_RDONLY)); !slices.Equal(Lockable(), want) {
			t.Fatalf("got %v, want %v", Lockable(), want)
		}
	}
}

func TestNoDescriptorIsMissed(t *testing.T) {
	NewSweep().CloseOnExec(nil)
	var want []int
	for _, least := range []int{20, 63, 64, 255, 256, 1024, 4000} { // each at the edge of a table's size
		want = append(want, inheritAt(t, least, unix.O_PATH)) // which select and poll take for closed
		if got, closing := Leaking(), ToClose(); !slices.Equal(got, want) || !slices.Equal(closing, want) || Bound() <= least {
			t.Fatalf("got %v and %v below %d, want %v", got, closing, Bound(), want)
		}
	}

	for range Crowd {
		f, err := os.Open(os.DevNull)
		if err != nil {
			t.Fatal(err)
		}
		defer f.Close()
	}
	defer known.Store(nil)
	first := ToClose()
	late := inheritAt(t, 3, unix.O_RDONLY)
	if !Inheritable(late) {
		t.Fatal("the late descriptor would not leak anyway")
	}
	if second := ToClose(); !slices.Equal(first, want) || !slices.Equal(second, Leaking()) || !slices.Equal(second[:len(want)], want) {
		t.Errorf("in a crowd: %v, then %v, while %v leak", first, second, Leaking())
	}
}
