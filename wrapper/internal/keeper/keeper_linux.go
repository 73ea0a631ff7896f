package keeper

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/raw"
)

// A keeper is all the memory of the keeper's process. Its methods run after the fork: see package raw.
type keeper struct {
	*Launch
	image      *child.Image
	gate       [2]int // to the child, until its exec
	name       [16]byte
	pid        int
	supervisor int

	message Message    // the last one received
	info    [32]uint32 // a signalfd_siginfo or a siginfo_t
	now     int64      // in milliseconds, at the start of this turn

	child    int  // 0 once it is reaped
	released bool // the child has had its Go
	pastGate bool
	stopped  bool // the child is
	sawStop  bool // so the supervisor may stop too
	gone     bool // the tree is
	alone    bool // the supervisor has let go, or died

	asleep bool  // the supervisor is stopped, or about to be
	wakeAt int64 // when it must run again at the latest

	witness
	killer
}

const never = 1 << 62

// turn waits for something to happen, and deals with it.
//
//go:nosplit
//go:norace
func (k *keeper) turn() {
	ready := k.wait(min(k.nextDecision(), k.nextWake(), k.nextKill()))
	k.readClock()
	k.noteSignals()
	if ready&(1<<gateFD) != 0 {
		k.passGate()
	}
	k.reap()
	if ready&(1<<socketFD) != 0 {
		k.obey()
	}
	k.decideSignals()
	if k.nextWake() <= k.now {
		const again = 10 // it may be slow to stop
		k.wakeAt = k.now + again
		k.remember()
		raw.Try(syscall.SYS_KILL, k.supervisor, int(syscall.SIGCONT), 0)
	}
	if k.nextKill() <= k.now {
		k.killRound()
	}
	// A supervisor that follows the child into a stop has nobody else to wake it.
	if k.gone && (k.alone || !k.sawStop) {
		raw.Exit(0)
	}
}

// wait returns the descriptors that are ready. poll would fail under a lowered limit on descriptors.
//
//go:nosplit
//go:norace
func (k *keeper) wait(until int64) (ready uintptr) {
	ready = 1 << signalFD
	if !k.alone {
		ready |= 1 << socketFD
	}
	if !k.pastGate {
		ready |= 1 << gateFD
	}
	const day = 24 * 60 * 60 * 1000
	left := int(min(max(until-k.now, 0), day))
	timeout := [2]int{left / 1000, left % 1000 * 1e6}
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PSELECT6, signalFD+1, uintptr(unsafe.Pointer(&ready)), 0, 0, uintptr(unsafe.Pointer(&timeout)), 0); errno != 0 {
		return 0
	}
	return ready
}

//go:nosplit
//go:norace
func (k *keeper) readClock() {
	const monotonic = 1
	var now [2]int
	_, _, _ = syscall.RawSyscall6(syscall.SYS_CLOCK_GETTIME, monotonic, uintptr(unsafe.Pointer(&now)), 0, 0, 0, 0)
	k.now = int64(now[0])*1000 + int64(now[1]/1e6)
}

//go:nosplit
//go:norace
func (k *keeper) nextWake() int64 {
	if !k.asleep || k.alone {
		return never
	}
	return k.wakeAt
}

// passGate tells the supervisor how the child's exec went.
//
//go:nosplit
//go:norace
func (k *keeper) passGate() {
	if k.pastGate {
		return
	}
	k.pastGate = true
	if k.receive(gateFD) {
		k.send(socketFD, Failed, int(k.message.N), int(k.message.Code))
	} else {
		k.send(socketFD, Running, 0, 0)
	}
}

//go:nosplit
//go:norace
func (k *keeper) reap() {
	const continued, lowByte, stopped = 0xffff, 0xff, 0x7f
	const options = syscall.WNOHANG | syscall.WUNTRACED | syscall.WCONTINUED | syscall.WALL
	ending := -1
	for !k.gone {
		var status int32
		pid, _, errno := syscall.RawSyscall6(syscall.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(&status)), options, 0, 0, 0)
		empty := errno == syscall.ECHILD
		if ending >= 0 && (empty || pid == 0) {
			k.passGate()
			left := 1
			if empty {
				left = 0
			}
			k.send(socketFD, Exited, ending, left)
		}
		switch {
		case empty:
			k.gone = true
			k.send(socketFD, Gone, 0, 0)
		case pid == 0:
			return
		case int(pid) != k.child:
		case status == continued:
			k.stopped, k.wakeAt = false, k.now
		case status&lowByte != stopped:
			k.child, k.stopped, k.wakeAt, ending = 0, false, k.now, int(status)
		case k.StandIn != nil:
			k.stopped, k.sawStop = true, true
			k.send(socketFD, Stopped, int(status>>8&lowByte), 0)
		}
	}
}

//go:nosplit
//go:norace
func (k *keeper) obey() {
	if !k.receive(socketFD) {
		k.alone, k.killing = true, true
		return
	}
	switch n := int(k.message.N); k.message.Kind {
	case Go:
		k.released = true
		k.send(gateFD, Go, 0, 0)
	case Signal:
		k.signal(n)
	case Terminate:
		k.terminate()
	case Kill:
		k.killing = true
	case Release:
		raw.Exit(0)
	case Stopping:
		if k.asleep, k.wakeAt = true, k.now; k.stopped {
			k.wakeAt += int64(n)
		}
	case Resumed:
		k.asleep = false
	default:
		k.relayed(int(k.message.Kind), int(k.message.Sender))
	}
}

//go:nosplit
//go:norace
func (k *keeper) signal(signal int) {
	if k.child != 0 {
		raw.Try(syscall.SYS_KILL, k.child, signal, 0)
	}
}

// send does not fail: a dead reader shows on reading.
//
//go:nosplit
//go:norace
func (k *keeper) send(fd int, kind Kind, n, code int) {
	m := Message{Kind: kind, N: int32(n), Code: int32(code), Sender: int32(k.pid)}
	_, _, _ = syscall.RawSyscall6(syscall.SYS_WRITE, uintptr(fd), uintptr(unsafe.Pointer(&m)), MessageSize, 0, 0, 0)
}

//go:nosplit
//go:norace
func (k *keeper) receive(fd int) bool {
	for {
		n, _, errno := syscall.RawSyscall6(syscall.SYS_READ, uintptr(fd), uintptr(unsafe.Pointer(&k.message)), MessageSize, 0, 0, 0)
		if errno != syscall.EINTR {
			return n == MessageSize
		}
	}
}
