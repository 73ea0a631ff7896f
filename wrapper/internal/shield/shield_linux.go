// Package shield cuts a process off from the environment, memory and descriptors of every
// process outside its own tree.
//
// The kernel lets a process in a Landlock domain inspect only processes in that domain, whatever
// the domain's rules are. So the rules here are the least that make a domain.
//
// It imports only syscall: see package keeper.
package shield

import (
	"syscall"
	"unsafe"
)

const (
	sysCreateRuleset = 444
	sysAddRule       = 445
	sysRestrictSelf  = 446

	// Before ABI 2 (Linux 5.19) every domain forbids renames across folders.
	oldestABI = 2
	// From ABI 6 (Linux 6.12) a domain needs no file rules, which would forbid mount.
	scopeABI = 6

	accessRefer = 1 << 13
	scopeSignal = 1 << 1
	pathBeneath = 1

	prCapBsetDrop   = 24
	prSetNoNewPrivs = 38
)

// Each of these reads other processes in spite of Landlock: through /proc, /proc/kcore, a module or a probe.
var capabilities = [...]uintptr{
	16, // CAP_SYS_MODULE
	17, // CAP_SYS_RAWIO
	21, // CAP_SYS_ADMIN
	38, // CAP_PERFMON
	39, // CAP_BPF
}

// Probe returns the Landlock ABI to give [Raise], or 0 and why there can be no shield.
func Probe() (abi int, whyNot string) {
	const askVersion = 1
	version, _, errno := syscall.RawSyscall(sysCreateRuleset, 0, 0, askVersion)
	switch {
	case errno == syscall.EOPNOTSUPP:
		return 0, "Landlock is not among the kernel's active security modules"
	case errno != 0:
		return 0, "the kernel has no Landlock, or a system call filter hides it"
	case version < oldestABI:
		return 0, "the kernel's Landlock is older than Linux 5.19"
	}
	return int(version), ""
}

// Raise restricts the calling thread for good. The caller has locked it and execs next.
func Raise(abi int) error {
	ruleset, err := newRuleset(abi)
	if err != nil {
		return err
	}
	defer syscall.Close(ruleset)
	// Landlock needs this, and it stops root from regaining the capabilities at exec.
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0, 0, 0, 0); errno != 0 {
		return errno
	}
	if _, _, errno := syscall.RawSyscall(sysRestrictSelf, uintptr(ruleset), 0, 0); errno != 0 {
		return errno
	}
	return dropCapabilities()
}

func newRuleset(abi int) (int, error) {
	var attr struct{ files, network, scoped uint64 }
	if abi >= scopeABI {
		attr.scoped = scopeSignal
	} else {
		attr.files = accessRefer
	}
	fd, _, errno := syscall.RawSyscall(sysCreateRuleset, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return 0, errno
	}
	if abi < scopeABI {
		if err := allowRenames(fd); err != nil {
			syscall.Close(int(fd))
			return 0, err
		}
	}
	return int(fd), nil
}

func allowRenames(ruleset uintptr) error {
	root, err := syscall.Open("/", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(root)
	rule := struct {
		access uint64
		fd     int32
	}{accessRefer, int32(root)}
	if _, _, errno := syscall.RawSyscall6(sysAddRule, ruleset, pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func dropCapabilities() error {
	header := struct{ version, pid uint32 }{version: 0x20080522}
	var sets [2]struct{ effective, permitted, inheritable uint32 }
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0); errno != 0 {
		return errno
	}
	before := sets
	for _, c := range capabilities {
		// This takes CAP_SETPCAP. Without it, no_new_privs does the same job.
		_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, prCapBsetDrop, c, 0)
		set, bit := &sets[c/32], uint32(1)<<(c%32)
		set.effective &^= bit
		set.permitted &^= bit
		set.inheritable &^= bit
	}
	if sets == before {
		return nil // nothing to drop, and a service's filter may forbid capset
	}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0); errno != 0 {
		return errno
	}
	return nil
}
