package keeper

import (
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// fork returns only in the parent, and is the whole life of the keeper and of the child until its
// exec. Signals are blocked from before the first fork until the child has default actions for
// them, so none can run a handler of Go's, and none is lost.
//
// It alone of the forked code may have a large frame, since its stack is checked before the fork.
// That is why the loop is here and not in a function of its own.
//
//go:norace
func (k *keeper) fork(flags uintptr) (int, syscall.Errno) {
	mask := raw.SetMask(raw.Everything)
	if pid, errno := raw.Fork(flags | raw.Ordinary); pid != 0 {
		raw.SetMask(mask)
		return pid, errno
	}
	for signal := 1; signal <= raw.LastSignal; signal++ {
		raw.Unhandle(signal)
	}
	raw.Swap(int(syscall.SIGCHLD), raw.Action{}) // ignored, it would have the kernel drop the child's status
	errno := k.settle()
	// The keeper stays in the view with its capabilities, to add mounts later. The child reports a failure.
	viewStep, viewErrno := k.image.View.Run(false)
	if errno == 0 {
		k.child, errno = raw.Fork(raw.Ordinary)
	}
	if errno == 0 && k.child == 0 {
		step, errno := child.Streams, k.takeGroup()
		// From here a signal acts as on the program before that has set a handler, so it does no harm if one arrives twice.
		k.image.IgnoreSignals()
		raw.SetMask(mask)
		if !k.receive(k.gate[1]) {
			raw.Exit(failed)
		}
		if errno == 0 {
			errno = k.takeStreams()
		}
		if errno == 0 && viewErrno == 0 {
			viewStep, viewErrno = k.image.View.Run(true)
		}
		if errno == 0 {
			step, errno = child.View+child.Step(viewStep), viewErrno
		}
		if errno == 0 {
			step, errno = k.image.Take()
		}
		if errno == 0 {
			step, errno = k.image.Exec(k.pid)
		}
		k.send(k.gate[1], Failed, int(errno), int(step))
		raw.Exit(failed)
	}
	if errno == 0 {
		errno = k.keepOnlyOwnDescriptors()
	}
	if errno != 0 {
		k.send(k.Socket, NoFork, int(errno), 0)
		raw.Exit(failed)
	}
	k.send(socketFD, Forked, k.child, 0)

	// A supervisor that follows the child into a stop has nobody else to wake it.
	for !k.gone || k.sawStop && !k.alone {
		ready := k.wait(min(k.nextDecision(), k.nextWake(), k.nextKill()))
		k.readClock()
		ordered := ready&(1<<socketFD) != 0
		order := Message{}
		if ordered {
			order = k.nextOrder()
		}
		if ready&(1<<mounterFD) != 0 && k.takeMount() {
			_, errno := k.inbox.Run(false)
			k.answerMount(errno)
		}
		for signal := k.nextSignal(); signal != 0; signal = k.nextSignal() {
			k.deliver(k.note(signal))
		}

		wasGone := k.gone
		status, exited := k.reap()
		if !k.pastGate && (exited || ready&(1<<gateFD) != 0) {
			k.passGate()
		}
		if exited {
			k.reportExit(status)
		}
		if k.gone && !wasGone {
			k.wakeAt = k.now
			k.send(socketFD, Gone, 0, 0)
		}

		switch {
		case !ordered:
		case order.Kind == Terminate:
			k.terminate()
		case order.Kind < firstKind:
			k.deliver(k.forwarded(int(order.Kind), int(order.Sender)))
		default:
			k.obey(order.Kind, int(order.N))
		}
		for k.nextDecision() <= k.now {
			k.deliver(k.decide())
		}
		if ordered && k.isContDue() {
			k.wakeAt = k.now
		}
		if k.nextWake() <= k.now {
			k.wakeSupervisor()
		}
		if k.nextKill() <= k.now {
			k.killNext()
		}
	}
	raw.Exit(0)
	return 0, 0
}
