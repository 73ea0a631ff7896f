// Package shield cuts a process off from the environment, memory and descriptors of every
// process outside its own tree.
//
// The kernel lets a process in a Landlock domain inspect only processes in that domain, whatever
// the domain's rules are. So the rules here are the least that make a domain.
package shield

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

const (
	sysCreateRuleset = 444
	sysAddRule       = 445
	sysRestrictSelf  = 446

	// Before ABI 2 (Linux 5.19) every domain forbids renames across folders.
	oldestABI = 2
	// From ABI 6 (Linux 6.12) a domain needs no file rules, which would forbid mount.
	scopeABI = 6
	// From ABI 4 (Linux 6.7) rules for ports can make one too, but each port takes a rule.
	portsABI = 4

	accessRefer   = 1 << 13
	scopeAbstract = 1 << 0
	scopeSignal   = 1 << 1
	pathBeneath   = 1
	netPort       = 2
	accessBind    = 1 << 0

	prSetNoNewPrivs = 38
)

var (
	landlock = filter.Probe{Calls: []uintptr{sysCreateRuleset, sysAddRule, sysRestrictSelf}}
	capset   = filter.Probe{Calls: []uintptr{syscall.SYS_CAPSET}}
)

// Probe returns the Landlock ABI to give [NewRuleset]. An error that is no [Lack] means that it could not find out.
func Probe() (abi int, err error) {
	const askVersion = 1
	if err := require(&landlock, noLandlock); err != nil {
		return 0, err
	}
	if sets := new(capabilitySets); filter.Active() && (sets.exchange(syscall.SYS_CAPGET) != 0 || sets.needCapset(false)) {
		if err := require(&capset, NoCapset); err != nil {
			return 0, err
		}
	}
	version, errno := raw.Call(sysCreateRuleset, 0, 0, askVersion)
	switch {
	case errno == syscall.EOPNOTSUPP:
		return 0, Lack("Landlock is not among the kernel's active security modules")
	case errno != 0:
		return 0, noLandlock
	case version < oldestABI:
		return 0, Lack("the kernel's Landlock is older than Linux 5.19")
	}
	return version, nil
}

const noLandlock Lack = "the kernel has no Landlock, or a system call filter hides it (a unit needs SystemCallFilter=@sandbox)"

func require(calls *filter.Probe, otherwise Lack) error {
	allowed, err := calls.Allowed()
	if err == nil && !allowed {
		return otherwise
	}
	return err
}

// ClosesAbstractSockets reports whether a shield of this ABI can.
func ClosesAbstractSockets(abi int) bool { return abi >= scopeABI }

// AllowsMounts reports whether a shield of this ABI can let a child mount in a namespace of its own.
func AllowsMounts(abi int) bool { return abi >= portsABI }

// NewRuleset returns the descriptor to give [Raise]. Exec closes what it opens. With abstract,
// the abstract sockets of other processes are closed too, and with signals they can be sent none, where the kernel can do that.
// With mounts it has no rule for files.
//
//go:nosplit
//go:norace
func NewRuleset(abi int, abstract, signals, mounts bool) (int, syscall.Errno) {
	attr := struct{ files, network, scoped uint64 }{files: accessRefer}
	if abi >= scopeABI && signals {
		attr.files, attr.scoped = 0, scopeSignal
	}
	if abi >= scopeABI && abstract {
		attr.files, attr.scoped = 0, attr.scoped|scopeAbstract
	}
	if mounts && attr.files != 0 {
		attr.files, attr.network = 0, accessBind
	}
	ruleset, _, errno := syscall.RawSyscall6(sysCreateRuleset, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0, 0, 0, 0)
	for rule := [2]uint64{accessBind}; attr.network != 0 && errno == 0 && rule[1] <= 65535; rule[1]++ {
		_, _, errno = syscall.RawSyscall6(sysAddRule, ruleset, netPort, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	}
	if errno != 0 || attr.files == 0 {
		return int(ruleset), errno
	}
	// The one file rule allows renames everywhere.
	path := [2]byte{'/'}
	root, _, errno := syscall.RawSyscall6(syscall.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&path)), syscall.O_RDONLY|syscall.O_CLOEXEC, 0, 0, 0)
	if errno == 0 {
		rule := struct {
			access uint64
			fd     int32
		}{accessRefer, int32(root)}
		_, _, errno = syscall.RawSyscall6(sysAddRule, ruleset, pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	}
	return int(ruleset), errno
}

// Raise restricts the calling thread for good. The caller has locked it or is forked. It goes on
// with [DropCapabilities], and then execs.
//
//go:nosplit
//go:norace
func Raise(ruleset int) syscall.Errno {
	// Landlock needs this, and it stops root from regaining the capabilities at exec.
	_, errno := raw.Call(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0)
	if errno == 0 {
		_, errno = raw.Call(sysRestrictSelf, ruleset, 0, 0)
	}
	return errno
}

// Calls is [Raise] and [DropCapabilities] as system calls with two arguments, for a process that
// has just entered a user namespace. It has no inheritable capability there, and may bound the others.
func Calls(ruleset int) [][3]uintptr {
	list := [][3]uintptr{{syscall.SYS_PRCTL, prSetNoNewPrivs, 1}, {sysRestrictSelf, uintptr(ruleset)}}
	for _, c := range &capabilities {
		if c != netAdmin {
			list = append(list, [3]uintptr{syscall.SYS_PRCTL, syscall.PR_CAPBSET_DROP, uintptr(c)})
		}
	}
	return list
}
