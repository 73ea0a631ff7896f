package mounts

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

// From x/sys. They are the same for each architecture with a lock, and unix has only this machine's.
const tiocsti, tioclinux = 0x5412, 0x541c

// lockCases has the calls that each list of arguments makes into a way out.
var lockCases = []struct {
	args   [6]uint64
	denies []string
}{
	{[6]uint64{}, nil},
	{[6]uint64{unix.CLONE_NEWUSER}, []string{"clone", "unshare"}},
	{[6]uint64{unix.CLONE_NEWUSER | unix.CLONE_NEWNS | uint64(unix.SIGCHLD)}, []string{"clone", "unshare"}},
	{[6]uint64{^uint64(0)}, []string{"clone", "unshare"}},
	{[6]uint64{^uint64(unix.CLONE_NEWUSER)}, nil},
	{[6]uint64{1: unix.CLONE_NEWUSER, unix.CLONE_NEWUSER, unix.CLONE_NEWUSER}, nil},

	{[6]uint64{0, tiocsti}, []string{"ioctl"}},
	{[6]uint64{7, tioclinux}, []string{"ioctl"}},
	{[6]uint64{0, 1<<32 | tiocsti}, []string{"ioctl"}}, // the kernel drops the upper half
	{[6]uint64{0, 1<<63 | tioclinux}, []string{"ioctl"}},
	{[6]uint64{0, tiocsti << 32}, nil},
	{[6]uint64{0, 1<<16 | tiocsti}, nil},
	{[6]uint64{0, tiocsti - 1}, nil},
	{[6]uint64{0, tiocsti + 1}, nil},
	{[6]uint64{0, tioclinux - 1}, nil},
	{[6]uint64{0, tioclinux + 1}, nil},
	{[6]uint64{tiocsti, 0, tiocsti}, nil},
}

func loadLock(t *testing.T, goarch string, keyrings bool) testkit.Filter {
	return testkit.LoadFilter(t, lockFilter(goarch, map[bool]string{true: Keyrings}[keyrings]), binary.LittleEndian)
}

func TestTheLockJudgesEveryCallOfEveryArchitecture(t *testing.T) {
	for goarch, names := range testkit.ABIs {
		for _, name := range names {
			for _, keyrings := range []bool{false, true} {
				t.Run(fmt.Sprintf("%s on %s, keyrings %v", name, goarch, keyrings), func(t *testing.T) {
					checkLock(t, loadLock(t, goarch, keyrings), testkit.ReadABI(t, name), keyrings)
				})
			}
		}
	}
}

func checkLock(t *testing.T, lock testkit.Filter, abi testkit.ABI, keyrings bool) {
	for _, c := range lockCases {
		refused := map[string]int{"clone3": testkit.Absent}
		for _, call := range append([]string{"setns", "open_by_handle_at"}, c.denies...) {
			refused[call] = testkit.Denied
		}
		if keyrings {
			for _, call := range []string{"add_key", "request_key", "keyctl"} {
				refused[call] = testkit.Absent
			}
		}
		for call, number := range abi.Calls {
			want, isRefused := refused[call]
			if delete(refused, call); !isRefused {
				want = testkit.Allowed
			}
			if got := lock(abi.Arch, number, c.args); got != want {
				t.Errorf("%s%#x: got %#x, want %#x", call, c.args, got, want)
			}
		}
		if len(refused) > 0 {
			t.Fatalf("x/sys has no number for %v", refused)
		}
	}
}

func TestTheLockOfANetworkClosesTheWaysOutOfItsNamespace(t *testing.T) {
	const noFamily = 0x00050000 | int(unix.EAFNOSUPPORT)
	open := []uint64{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK, unix.AF_PACKET, unix.AF_ALG}
	for goarch, names := range testkit.ABIs {
		plain, lock := loadLock(t, goarch, false), testkit.LoadFilter(t, lockFilter(goarch, OtherLinks), binary.LittleEndian)
		for _, name := range names {
			abi := testkit.ReadABI(t, name)
			for call, number := range abi.Calls {
				for _, first := range append([]uint64{0, unix.AF_VSOCK, 1<<32 | unix.AF_VSOCK, unix.AF_BLUETOOTH}, open...) {
					want := plain(abi.Arch, number, [6]uint64{first})
					switch {
					case call == "socket" && !slices.Contains(open, first):
						want = noFamily
					case call == "io_uring_setup", call == "request_key", call == "socketcall" && name == "386" && first == 1:
						want = testkit.Absent
					}
					if got := lock(abi.Arch, number, [6]uint64{first}); got != want {
						t.Errorf("%s(%d) of %s on %s: got %#x, want %#x", call, first, name, goarch, got, want)
					}
				}
			}
		}
	}
}

// The lock cannot tell what such a program's numbers mean.
func TestTheLockRefusesEveryCallOfAnUnknownArchitecture(t *testing.T) {
	for _, name := range []string{"amd64", "x32", "386", "arm64", "arm", "riscv64", "loong64"} {
		abi := testkit.ReadABI(t, name)
		for goarch, known := range testkit.ABIs {
			if slices.Contains(known, name) {
				continue
			}
			lock := loadLock(t, goarch, false)
			for call, number := range abi.Calls {
				if got := lock(abi.Arch, number, [6]uint64{}); got != testkit.Absent {
					t.Fatalf("%s of %s on %s: got %#x", call, name, goarch, got)
				}
			}
		}
	}
}

func TestAMachineWithoutATableHasNoLock(t *testing.T) {
	for _, goarch := range []string{"loong64", "mips64le", "ppc64le", "s390x"} {
		if got := architectures(goarch); got != nil {
			t.Errorf("%s: got %v", goarch, got)
		}
	}
}
