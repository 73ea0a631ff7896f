package shield

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

const (
	capSetPCap = 8
)

// Each of these reads other processes in spite of Landlock: through /proc, /proc/kcore, a module or a probe.
// The last is taken only from a child with a network of its own, which could link that to the host's.
var capabilities = [...]int{
	16, // CAP_SYS_MODULE
	17, // CAP_SYS_RAWIO
	21, // CAP_SYS_ADMIN
	38, // CAP_PERFMON
	39, // CAP_BPF
	netAdmin,
}

const netAdmin = 12

type capabilitySets [2]struct{ effective, permitted, inheritable uint32 }

// exchange reads or writes the calling thread's sets.
//
//go:nosplit
//go:norace
func (s *capabilitySets) exchange(call uintptr) syscall.Errno {
	header := struct{ version, pid uint32 }{version: 0x20080522}
	_, _, errno := syscall.RawSyscall6(call, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(s)), 0, 0, 0, 0)
	return errno
}

// needCapset is false where exec will drop the capabilities by itself: it gives a program only
// what is inheritable or in the bounding set. That matters, since a service's filter may forbid capset.
//
//go:nosplit
//go:norace
func (s *capabilitySets) needCapset(network bool) bool {
	canBound := s[0].effective&(1<<capSetPCap) != 0
	for _, c := range &capabilities {
		set, bit := &s[c/32], uint32(1)<<(c%32)
		if (c != netAdmin || network) && (set.inheritable&bit != 0 || set.permitted&bit != 0 && !canBound) {
			return true
		}
	}
	return false
}

// DropCapabilities takes away what gets past the shield.
//
//go:nosplit
//go:norace
func DropCapabilities(network bool) syscall.Errno {
	var sets capabilitySets
	if errno := sets.exchange(syscall.SYS_CAPGET); errno != 0 {
		return errno
	}
	needed := sets.needCapset(network)
	for _, c := range &capabilities {
		if c == netAdmin && !network {
			continue
		}
		set, bit := &sets[c/32], uint32(1)<<(c%32)
		// This takes CAP_SETPCAP. Without it, capset and no_new_privs do the same job.
		if _, errno := raw.Call(syscall.SYS_PRCTL, syscall.PR_CAPBSET_DROP, c, 0); errno != 0 && set.permitted&bit != 0 {
			needed = true
		}
		set.effective &^= bit
		set.permitted &^= bit
		set.inheritable &^= bit
	}
	if !needed {
		return 0
	}
	return sets.exchange(syscall.SYS_CAPSET)
}

// The capabilities that decide how a process gets its mounts. Without SetFCap, root has no ID in a new user namespace.
const (
	SysAdmin = 1 << 21
	SetFCap  = 1 << 31
	Any      = 1<<64 - 1
)

// Has reports whether this process has one of them in effect.
func Has(wanted uint64) bool { return effective()&wanted != 0 }

// MayMakeNetwork reports whether a program that this process starts can make and serve one without a user namespace.
func MayMakeNetwork() bool {
	const netBindService, netRaw = 10, 13
	const wanted = SysAdmin | 1<<netAdmin | 1<<netBindService | 1<<netRaw
	return syscall.Geteuid() == 0 && effective()&wanted == wanted
}

func effective() uint64 {
	var sets capabilitySets
	_ = sets.exchange(syscall.SYS_CAPGET) // it then has none
	return uint64(sets[1].effective)<<32 | uint64(sets[0].effective)
}
