package keeper

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// A killer ends the tree with no help from /proc, which may be missing or another namespace's.
//
// It tries pids one by one, and waitid says which are the keeper's own children. Nobody else can
// reap those, so a signal never reaches the wrong process. Their children become the keeper's when
// they die. Pids are handed out in order, so the search starts at the keeper's and widens.
type killer struct {
	killing bool
	killAt  int64
	round   int
	tried   int // pids in this round
}

const (
	mostPids    = 1 << 22
	firstWindow = 1 << 10
	longest     = 12 // the round from which the window holds every pid
)

//go:nosplit
//go:norace
func (k *keeper) nextKill() int64 {
	if !k.killing || k.gone {
		return never
	}
	return k.killAt
}

// killNext goes on to the next child and kills it. Its death starts the next call, so the same round finds its children.
//
//go:nosplit
//go:norace
func (k *keeper) killNext() {
	const atOnce, patience = 1 << 14, 10
	for end := k.tried + atOnce; k.tried < firstWindow<<min(k.round, longest); {
		k.tried++
		if pid := (k.pid + k.tried) % mostPids; k.isChild(pid) {
			raw.Try(syscall.SYS_KILL, -pid, int(syscall.SIGKILL), 0) // a group of that number is one that it made
			raw.Try(syscall.SYS_KILL, pid, int(syscall.SIGKILL), 0)
			k.killAt = k.now + patience
			return
		}
		if k.tried == end {
			return
		}
	}
	// What outlasts the wide rounds is stuck in the kernel, or another user's, and is tried ever less often.
	const mostDoublings = 16
	k.killAt = k.now + 1<<min(max(k.round-longest, 0), mostDoublings)
	k.round, k.tried = k.round+1, 0
}

// terminate reaches the child, the orphans with a pid near the keeper's, and the groups that they lead.
//
//go:nosplit
//go:norace
func (k *keeper) terminate() {
	const window = 1 << 16
	for i := 1; i <= window; i++ {
		if pid := (k.pid + i) % mostPids; k.isChild(pid) {
			if _, errno := raw.Call(syscall.SYS_KILL, -pid, 0, 0); errno == 0 {
				pid = -pid
			}
			raw.Try(syscall.SYS_KILL, pid, int(syscall.SIGTERM), 0)
			raw.Try(syscall.SYS_KILL, pid, int(syscall.SIGCONT), 0) // a stopped process would never see the TERM
		}
	}
}

//go:nosplit
//go:norace
func (k *keeper) isChild(pid int) bool {
	const byPid, options = 1, syscall.WEXITED | syscall.WNOHANG | syscall.WNOWAIT | syscall.WALL
	_, _, errno := syscall.RawSyscall6(syscall.SYS_WAITID, byPid, uintptr(pid), uintptr(unsafe.Pointer(&k.info)), options, 0, 0)
	return errno == 0
}
