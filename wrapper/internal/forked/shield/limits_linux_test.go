package shield

import (
	"encoding/binary"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

const guarded = 4321

func loadGuard(t *testing.T, goarch string) testkit.Filter {
	g := newGuard(goarch, testkit.ReadABI(t, goarch).Calls["prlimit64"])
	g.code[pidAt].K = guarded
	return testkit.LoadFilter(t, g.code[:g.program.Len], binary.NativeEndian)
}

// checkGuard expects that only prlimit64 is denied, and only for the guarded process.
func checkGuard(t *testing.T, guard testkit.Filter, abi testkit.ABI) {
	if abi.Calls["prlimit64"] == 0 {
		t.Fatal("x/sys has no number for prlimit64")
	}
	for args, isAimed := range map[[6]uint64]bool{
		{guarded}:                         true,
		{guarded, unix.RLIMIT_CORE, 1, 1}: true,
		{1<<32 | guarded}:                 true, // the kernel drops the upper half
		{0}:                               false,
		{guarded - 1}:                     false,
		{guarded + 1}:                     false,
		{1<<30 | guarded}:                 false,
		{guarded << 32}:                   false,
		{0, guarded, guarded, guarded}:    false,
	} {
		for call, number := range abi.Calls {
			want := testkit.Allowed
			if call == "prlimit64" && isAimed {
				want = testkit.Denied
			}
			if got := guard(abi.Arch, number, args); got != want {
				t.Errorf("%s%#x: got %#x, want %#x", call, args, got, want)
			}
		}
	}
}

func TestTheGuardJudgesEveryCallOfEveryArchitecture(t *testing.T) {
	for goarch, names := range testkit.ABIs {
		for _, name := range names {
			t.Run(name+" on "+goarch, func(t *testing.T) {
				checkGuard(t, loadGuard(t, goarch), testkit.ReadABI(t, name))
			})
		}
	}
}

func TestTheGuardNeedsNoTableForAMachinesOwnPrograms(t *testing.T) {
	checkGuard(t, loadGuard(t, "loong64"), testkit.ReadABI(t, "loong64"))
}

// That is right for 32-bit programs on riscv64, whose prlimit64 has the same number.
func TestTheGuardTakesAnUnknownArchitectureForTheMachinesOwn(t *testing.T) {
	for goarch := range testkit.ABIs {
		t.Run(goarch, func(t *testing.T) {
			abi := testkit.ReadABI(t, goarch)
			abi.Arch = unix.AUDIT_ARCH_RISCV32
			checkGuard(t, loadGuard(t, goarch), abi)
		})
	}
}

func TestNewGuardIsForThisMachine(t *testing.T) {
	if got, want := NewGuard().code, newGuard(runtime.GOARCH, unix.SYS_PRLIMIT64).code; got != want {
		t.Errorf("got %v\nwant %v", got, want)
	}
}
