package mounts

import (
	"runtime"
	"syscall"
	"unsafe"
)

// numbers are those of the calls that the lock looks at, for programs of one architecture.
type numbers struct {
	arch                               uint32 // AUDIT_ARCH_*
	clone, unshare, setns, handle      uint32 // handle is open_by_handle_at
	ioctl, addKey, requestKey, control uint32 // control is keyctl
	socket                             uint32
}

var (
	amd64   = numbers{0xc000003e, 56, 272, 308, 304, 16, 248, 249, 250, 41}
	i386    = numbers{0x40000003, 120, 310, 346, 342, 54, 286, 287, 288, 359}
	arm64   = numbers{0xc00000b7, 220, 97, 268, 265, 29, 217, 218, 219, 198}
	arm     = numbers{0x40000028, 120, 337, 375, 371, 54, 309, 310, 311, 281}
	riscv64 = numbers{0xc00000f3, 220, 97, 268, 265, 29, 217, 218, 219, 198}
)

// architectures lists those whose programs a machine may run.
func architectures(goarch string) []numbers {
	switch goarch {
	case "amd64", "386":
		return []numbers{amd64, i386}
	case "arm64", "arm":
		return []numbers{arm64, arm}
	case "riscv64":
		return []numbers{riscv64}
	}
	return nil
}

// Supported reports whether a view can be locked on this architecture.
func Supported() bool { return architectures(runtime.GOARCH) != nil }

func sysSetns() uintptr {
	for _, n := range architectures(runtime.GOARCH) {
		if (n == i386 || n == arm) == (unsafe.Sizeof(uintptr(0)) == 4) {
			return uintptr(n.setns)
		}
	}
	return 0
}

// lock installs a seccomp filter against the ways out of a view that the shield leaves.
//
//   - In a namespace of its own a process can shed the mounts, and then rename what they pinned.
//   - Root can open a file by its handle, without a path.
//   - What is typed into a shared terminal runs in the caller's shell.
//   - A vsock belongs to no network namespace, and the kernel resolves names for request_key. io_uring
//     and i386's socketcall make sockets of a kind that a filter cannot see.
func (c *compiler) lock(more string) {
	const modeFilter = 2
	code := lockFilter(runtime.GOARCH, more)
	at := c.place(unsafe.Slice((*byte)(unsafe.Pointer(&code[0])), len(code)*int(unsafe.Sizeof(code[0]))))
	program := struct {
		length uint16
		code   uintptr
	}{uint16(len(code)), at}
	c.call(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, modeFilter, c.place(bytesOf(&program)))
}

func lockFilter(goarch, more string) (code []syscall.SockFilter) {
	const (
		load, and, give      = syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS, syscall.BPF_ALU | syscall.BPF_AND, syscall.BPF_RET
		ifEqual, ifAny       = syscall.BPF_JMP | syscall.BPF_JEQ, syscall.BPF_JMP | syscall.BPF_JSET
		number, arch         = 0, 4 // offsets in struct seccomp_data
		first, second        = 16, 24
		allow, deny, absent  = 0x7fff0000, 0x00050000 | uint32(syscall.EPERM), 0x00050000 | uint32(syscall.ENOSYS)
		x32, x32Ioctl        = 0x40000000, 514
		clone3               = 435 // its flags are out of a filter's sight; without it, programs use clone
		tiocsti, tioclinux   = 0x5412, 0x541c
		ioURingSetup         = 425
		socketcall, ofSocket = 102, 1
		noFamily             = 0x00050000 | uint32(syscall.EAFNOSUPPORT)
	)
	type block = []syscall.SockFilter
	// when runs a body that ends in a verdict, if the accumulator holds a value.
	when := func(value uint32, body ...syscall.SockFilter) block {
		return append(block{{Code: ifEqual, K: value, Jf: uint8(len(body))}}, body...)
	}
	allowed, denied := syscall.SockFilter{Code: give, K: allow}, syscall.SockFilter{Code: give, K: deny}
	unknown := syscall.SockFilter{Code: give, K: absent}
	newUser := block{{Code: load, K: first}, {Code: ifAny, K: syscall.CLONE_NEWUSER, Jf: 1}, denied, allowed}
	typing := block{{Code: load, K: second}, {Code: ifEqual, K: tiocsti, Jt: 1}, {Code: ifEqual, K: tioclinux, Jf: 1}, denied, allowed}
	families := block{{Code: load, K: first}}
	for _, family := range [...]uint32{syscall.AF_UNIX, syscall.AF_INET, syscall.AF_INET6, syscall.AF_NETLINK, syscall.AF_PACKET, syscall.AF_ALG} {
		families = append(families, when(family, allowed)...)
	}
	families = append(families, syscall.SockFilter{Code: give, K: noFamily})
	has := func(lock string) (found bool) {
		for i := range len(more) {
			found = found || more[i] == lock[0]
		}
		return found
	}

	code = block{{Code: load, K: arch}}
	for _, n := range architectures(goarch) {
		rules := []block{when(n.handle, denied), when(n.ioctl, typing...)}
		if !has(Nesting) {
			rules = append(rules, when(n.clone, newUser...), when(n.unshare, newUser...), when(clone3, unknown), when(n.setns, denied))
		}
		if n == amd64 {
			rules = append(rules, when(x32Ioctl, typing...))
		}
		if has(OtherLinks) {
			rules = append(rules, when(n.socket, families...), when(ioURingSetup, unknown), when(n.requestKey, unknown))
		}
		if has(OtherLinks) && n == i386 {
			rules = append(rules, when(socketcall, syscall.SockFilter{Code: load, K: first}, syscall.SockFilter{Code: ifEqual, K: ofSocket, Jf: 1}, unknown, allowed))
		}
		if has(Keyrings) {
			rules = append(rules, when(n.addKey, unknown), when(n.requestKey, unknown), when(n.control, unknown))
		}
		body := block{{Code: load, K: number}, {Code: and, K: ^uint32(x32)}}
		for _, rule := range rules {
			body = append(body, rule...)
		}
		code = append(code, when(n.arch, append(body, allowed)...)...)
	}
	return append(code, unknown)
}
