package keeper

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// A keeper is all the memory of the keeper's process. Its methods run after the fork: see package raw.
type keeper struct {
	*Launch
	image      *child.Image
	inbox      *mounts.Inbox // nil without a view
	gate       [2]int        // to the child, until its exec
	name       [16]byte
	pid, group int
	supervisor int

	message Message    // the last one received
	info    [32]uint32 // a signalfd_siginfo or a siginfo_t
	now     int64      // in milliseconds, at the start of this turn

	child     int  // 0 once it is reaped
	released  bool // the child has had its Go
	pastGate  bool
	stopped   bool // the child is
	exitedAt  int64
	suspended bool // the child has exited, and the supervisor is to stop with its leftovers
	sawStop   bool // so the supervisor may stop too
	gone      bool // the tree is
	alone     bool // the supervisor has let go, or died

	asleep bool  // the supervisor is stopped, or about to be
	wakeAt int64 // when it must run again at the latest

	witness
	killer
}

const never = 1 << 62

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
	if k.Mounter != 0 {
		ready |= 1 << mounterFD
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

//go:nosplit
//go:norace
func (k *keeper) wakeSupervisor() {
	const again = 10 // it may be slow to stop
	k.wakeAt = k.now + again
	k.remember()
	raw.Try(syscall.SYS_KILL, k.supervisor, int(syscall.SIGCONT), 0)
}

// takeMount stops listening when the supervisor has closed its end.
//
//go:nosplit
//go:norace
func (k *keeper) takeMount() bool {
	if !k.inbox.Receive(mounterFD) {
		k.Mounter = 0
	}
	return k.Mounter != 0
}

// answerMount also closes what a program that has stopped halfway has left open.
//
//go:nosplit
//go:norace
func (k *keeper) answerMount(errno syscall.Errno) {
	for fd := signalFD + 1; fd <= signalFD+2; fd++ {
		raw.Try(syscall.SYS_CLOSE, fd, 0, 0)
	}
	k.send(mounterFD, Mounted, int(errno), 0)
}

// passGate tells the supervisor how the child's exec went.
//
//go:nosplit
//go:norace
func (k *keeper) passGate() {
	k.pastGate = true
	if k.receive(gateFD) {
		k.send(socketFD, Failed, int(k.message.N), int(k.message.Code))
	} else {
		k.send(socketFD, Running, 0, 0)
	}
}

// reap collects every process that has ended, and returns the child's status if it is among them.
//
//go:nosplit
//go:norace
func (k *keeper) reap() (childStatus int, exited bool) {
	const continued, lowByte, stopped = 0xffff, 0xff, 0x7f
	const options = syscall.WNOHANG | syscall.WUNTRACED | syscall.WCONTINUED | syscall.WALL
	for {
		var status int32
		pid, _, errno := syscall.RawSyscall6(syscall.SYS_WAIT4, ^uintptr(0), uintptr(unsafe.Pointer(&status)), options, 0, 0, 0)
		if k.gone = errno == syscall.ECHILD; errno != 0 || pid == 0 {
			return childStatus, exited
		}
		k.killAt = k.now // its children are in reach now
		switch {
		case int(pid) != k.child:
		case status == continued:
			k.stopped, k.wakeAt = false, k.now
		case status&lowByte != stopped:
			k.child, k.stopped, k.wakeAt, k.exitedAt, childStatus, exited = 0, false, k.now, k.now, int(status), true
		case k.Terminal && isStop(int(status>>8&lowByte)):
			// No shell would continue it. The kernel discards such a stop for a program that leads its own session.
			raw.Try(syscall.SYS_KILL, -k.child, int(syscall.SIGCONT), 0)
		case k.Deputy != nil:
			k.stopped, k.sawStop = true, true
			k.send(socketFD, Stopped, int(status>>8&lowByte), 0)
		}
	}
}

//go:nosplit
//go:norace
func (k *keeper) reportExit(status int) {
	leftovers := 1
	if k.gone {
		leftovers = 0
	}
	k.send(socketFD, Exited, status, leftovers)
}

// nextOrder takes the supervisor's end for the order to kill.
//
//go:nosplit
//go:norace
func (k *keeper) nextOrder() Message {
	if k.alone = !k.receive(socketFD); k.alone {
		return Message{Kind: Kill}
	}
	return k.message
}

//go:nosplit
//go:norace
func (k *keeper) obey(kind Kind, n int) {
	switch kind {
	case Go:
		k.released = true
		k.send(gateFD, Go, 0, 0)
	case Signal:
		k.deliver(n)
	case Kill:
		k.killing = true
		k.deliver(int(syscall.SIGKILL))
	case Release:
		raw.Exit(0)
	case Stopping:
		if k.asleep, k.wakeAt = true, k.now; k.stopped || k.suspended && !k.gone {
			k.wakeAt += int64(n)
		}
	case Resumed:
		k.remember()
		k.asleep, k.suspended = false, false
	}
}

// deliver sends the child a signal, unless that is 0.
//
//go:nosplit
//go:norace
func (k *keeper) deliver(signal int) {
	k.owesCont = isStop(signal) || k.owesCont && signal != int(syscall.SIGCONT)
	if signal != 0 && k.child != 0 {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_KILL, uintptr(k.child), uintptr(signal), 0, 0, 0, 0) // it may have just ended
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
