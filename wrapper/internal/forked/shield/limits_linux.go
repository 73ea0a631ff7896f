package shield

import (
	"runtime"
	"syscall"
	"unsafe"
)

// A Guard keeps a shielded tree from changing the limits of one process outside it. Landlock does
// not cover prlimit, and a limit on processor time would kill a keeper as surely as a signal.
type Guard struct {
	code    [12]syscall.SockFilter
	program syscall.SockFprog
}

// pidAt is the instruction that holds the guarded pid.
const pidAt = 9

// NewGuard lays out the seccomp filter, before a fork.
func NewGuard() *Guard { return newGuard(runtime.GOARCH, syscall.SYS_PRLIMIT64) }

func newGuard(goarch string, prlimit uint32) *Guard {
	const (
		load, and, ifEqual = syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS, syscall.BPF_ALU | syscall.BPF_AND, syscall.BPF_JMP | syscall.BPF_JEQ
		number, arch       = 0, 4 // offsets in struct seccomp_data
		x32                = 0x40000000
		allow, deny        = 0x7fff0000, 0x00050000 | uint32(syscall.EPERM)
	)
	firstArgument := uint32(16)
	if one := uint16(1); *(*byte)(unsafe.Pointer(&one)) == 0 {
		firstArgument += 4 // its lower half, on a big-endian machine
	}
	// A program of the machine's other word size has another number for the call.
	other := map[string][2]uint32{"amd64": {0x40000003, 340}, "386": {0xc000003e, 302}, "arm64": {0x40000028, 369}, "arm": {0xc00000b7, 261}}[goarch]
	g := &Guard{code: [...]syscall.SockFilter{
		{Code: load, K: arch},
		{Code: ifEqual, K: other[0], Jf: 3},
		{Code: load, K: number},
		{Code: and, K: ^uint32(x32)},
		{Code: ifEqual, K: other[1], Jt: 3, Jf: 6},
		{Code: load, K: number},
		{Code: and, K: ^uint32(x32)},
		{Code: ifEqual, K: prlimit, Jf: 3},
		{Code: load, K: firstArgument},
		pidAt: {Code: ifEqual, Jf: 1},
		{Code: syscall.BPF_RET, K: deny},
		{Code: syscall.BPF_RET, K: allow},
	}}
	g.program = syscall.SockFprog{Len: uint16(len(g.code)), Filter: &g.code[0]}
	return g
}

// Protect installs the filter in the calling process, which has raised the shield.
//
//go:nosplit
//go:norace
func (g *Guard) Protect(pid int) syscall.Errno {
	const modeFilter = 2
	g.code[pidAt].K = uint32(pid)
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, modeFilter, uintptr(unsafe.Pointer(&g.program)), 0, 0, 0)
	return errno
}
