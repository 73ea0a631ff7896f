package keeper

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// A witness makes a signal arrive once. A terminal signals a process group, and systemd a whole
// unit, so the child may already have what the supervisor forwards. The sender cannot be asked, but
// the keeper stands beside the child: what reached the keeper reached the child.
type witness struct {
	seen   [raw.LastSignal + 1]int32
	seenAt [raw.LastSignal + 1]int64

	// queue holds forwarded signals, in their order, while the keeper waits for its own copy.
	queue       [256]pending
	first, size int

	owesCont bool // the keeper has stopped the child, maybe after the group's CONT had come
}

type pending struct {
	signal, count int32
	fromManager   bool
	due           int64
}

// In milliseconds.
const (
	waitForAnyone  = 10  // timeout(1) signals its child, then the group
	waitForManager = 100 // systemd signals the main process, then the rest
	memory         = 1000
)

const firstQueued = 32 // the kernel merges the signals below this one while they are pending

// nextSignal returns one that has reached the keeper itself, or 0.
//
//go:nosplit
//go:norace
func (k *keeper) nextSignal() int {
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_READ, signalFD, uintptr(unsafe.Pointer(&k.info)), unsafe.Sizeof(k.info), 0, 0, 0); errno != 0 {
		return 0
	}
	return int(k.info[0])
}

// Each of note, forwarded and decide returns a signal for the child, or 0.

// note takes what nextSignal has just returned.
//
//go:nosplit
//go:norace
func (k *keeper) note(signal int) int {
	if signal == int(syscall.SIGCHLD) || !k.counts(signal, int(k.info[3])) {
		return 0
	}
	if signal == int(syscall.SIGCONT) {
		k.remember()
	}
	if k.now-k.seenAt[signal] > memory {
		k.seen[signal] = 0
	}
	k.seen[signal]++
	k.seenAt[signal] = k.now
	if !k.released {
		return signal // it may have come before the child was forked
	}
	return 0
}

// counts leaves out what the keeper and the supervisor send each other and themselves.
//
//go:nosplit
//go:norace
func (k *keeper) counts(signal, sender int) bool {
	return k.Deputy != nil && signal >= 1 && signal <= raw.LastSignal && sender != k.pid && sender != k.supervisor
}

// remember keeps what was seen while the supervisor was stopped, since that forwards it only now.
//
//go:nosplit
//go:norace
func (k *keeper) remember() {
	for signal := range k.seenAt {
		if k.asleep || k.now-k.seenAt[signal] <= memory {
			k.seenAt[signal] = k.now
		}
	}
}

// forwarded takes a signal that the supervisor got.
//
//go:nosplit
//go:norace
func (k *keeper) forwarded(signal, sender int) int {
	if !k.counts(signal, sender) {
		return 0
	}
	latest := &k.queue[(k.first+k.size+len(k.queue)-1)%len(k.queue)]
	switch {
	case !k.released || k.size == len(k.queue):
		k.witnessed(signal, 1)
		return signal
	case k.size > 0 && signal < firstQueued && int(latest.signal) == signal:
		latest.count++
	default:
		r := &k.queue[(k.first+k.size)%len(k.queue)]
		r.signal, r.count, r.fromManager, r.due = int32(signal), 1, sender == k.Deputy.Manager, k.now+waitForAnyone
		if k.size++; r.fromManager {
			r.due = k.now + waitForManager
		}
	}
	return 0
}

//go:nosplit
//go:norace
func (k *keeper) nextDecision() int64 {
	if k.size == 0 || k.asleep { // a supervisor that wakes may first have to hand the terminal back
		return never
	}
	return k.queue[k.first].due
}

// isContDue reports whether a stop of the keeper's making has a CONT behind it in the queue. The supervisor must not sleep on that.
//
//go:nosplit
//go:norace
func (k *keeper) isContDue() (due bool) {
	for i := range k.size {
		signal := int(k.queue[(k.first+i)%len(k.queue)].signal)
		due = signal == int(syscall.SIGCONT) || due && !isStop(signal)
	}
	return due && (k.owesCont || k.suspended)
}

// decide takes the first signal of the queue.
//
//go:nosplit
//go:norace
func (k *keeper) decide() int {
	r := &k.queue[k.first]
	k.first, k.size = (k.first+1)%len(k.queue), k.size-1
	signal := int(r.signal)
	switch witnessed := k.witnessed(signal, r.count); {
	case k.child == 0 && isStop(signal):
		k.sawStop, k.suspended = true, true
		k.send(socketFD, Unclaimed, signal, 0)
	case k.child == 0:
		// One that reached the child, as the Ctrl-C that it has exited for, must not also cut its leftovers short.
		if !witnessed || k.seenAt[signal] > k.exitedAt+waitForAnyone {
			k.send(socketFD, Unclaimed, signal, 0)
		}
	case !witnessed || !k.besideChild(r.fromManager), signal == int(syscall.SIGCONT) && k.owesCont:
		return signal
	}
	return 0
}

// witnessed uses up the keeper's own copies of a signal, and reports whether it had one.
//
//go:nosplit
//go:norace
func (k *keeper) witnessed(signal int, count int32) bool {
	had := k.seen[signal] > 0 && k.now-k.seenAt[signal] <= memory
	k.seen[signal] = max(k.seen[signal]-count, 0)
	return had
}

// besideChild reports whether a signal that reached the keeper must have reached the child.
//
//go:nosplit
//go:norace
func (k *keeper) besideChild(fromManager bool) bool {
	if fromManager && k.Deputy.InUnit {
		return !k.Deputy.OwnCgroup
	}
	theirs, _, _ := syscall.RawSyscall6(syscall.SYS_GETPGID, uintptr(k.child), 0, 0, 0, 0, 0)
	return int(theirs) == k.group
}

//go:nosplit
//go:norace
func isStop(signal int) bool {
	return signal == int(syscall.SIGTSTP) || signal == int(syscall.SIGTTIN) || signal == int(syscall.SIGTTOU)
}
