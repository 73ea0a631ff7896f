// Package shield cuts a process off from the environment, memory and descriptors of every
// process outside its own tree.
//
// The kernel lets a process in a Landlock domain inspect only processes in that domain, whatever
// the domain's rules are. So the rules here are the least that make a domain.
//
// It imports only syscall: see package keeper.
package shield

import (
	"sync"
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/raw"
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

	prSetNoNewPrivs = 38
)

// Probe returns the Landlock ABI to give [Raise], or 0 and why there can be no shield.
func Probe() (abi int, whyNot string) {
	const askVersion = 1
	if why := filtered(); why != "" {
		return 0, why
	}
	version, errno := raw.Call(sysCreateRuleset, 0, 0, askVersion)
	switch {
	case errno == syscall.EOPNOTSUPP:
		return 0, "Landlock is not among the kernel's active security modules"
	case errno != 0:
		return 0, noLandlock
	case version < oldestABI:
		return 0, "the kernel's Landlock is older than Linux 5.19"
	}
	return version, ""
}

const noLandlock = "the kernel has no Landlock, or a system call filter hides it (a unit needs SystemCallFilter=@sandbox)"

var filtered = sync.OnceValue(func() string {
	switch {
	case !filter.Active():
	case !filter.Allows(sysCreateRuleset, sysAddRule, sysRestrictSelf):
		return noLandlock
	case needsCapset() && !filter.Allows(syscall.SYS_CAPSET):
		return "a system call filter forbids capset, with which it drops capabilities"
	}
	return ""
})

// Raise restricts the calling thread for good. The caller has locked it or is forked, and execs next.
//
//go:nosplit
//go:norace
func Raise(abi int) syscall.Errno {
	var attr struct{ files, network, scoped uint64 }
	if abi >= scopeABI {
		attr.scoped = scopeSignal
	} else {
		attr.files = accessRefer
	}
	ruleset, _, errno := syscall.RawSyscall6(sysCreateRuleset, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0, 0, 0, 0)
	if errno != 0 {
		return errno
	}
	if abi < scopeABI {
		errno = allowRenames(ruleset)
	}
	if errno == 0 {
		// Landlock needs this, and it stops root from regaining the capabilities at exec.
		_, errno = raw.Call(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0)
	}
	if errno == 0 {
		_, errno = raw.Call(sysRestrictSelf, int(ruleset), 0, 0)
	}
	if raw.Try(syscall.SYS_CLOSE, int(ruleset), 0, 0); errno != 0 {
		return errno
	}
	return dropCapabilities()
}

//go:nosplit
//go:norace
func allowRenames(ruleset uintptr) syscall.Errno {
	path := [2]byte{'/'}
	root, _, errno := syscall.RawSyscall6(syscall.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&path)), syscall.O_RDONLY|syscall.O_CLOEXEC, 0, 0, 0)
	if errno != 0 {
		return errno
	}
	rule := struct {
		access uint64
		fd     int32
	}{accessRefer, int32(root)}
	_, _, errno = syscall.RawSyscall6(sysAddRule, ruleset, pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	raw.Try(syscall.SYS_CLOSE, int(root), 0, 0)
	return errno
}
