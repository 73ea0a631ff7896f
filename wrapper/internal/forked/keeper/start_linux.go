package keeper

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// A Launch is what a keeper starts.
type Launch struct {
	child.Spec
	Socket  int    // the keeper's end of the connection to the supervisor
	Mounter int    // its end of the one on which mounts.Pack's packets come, or 0
	Streams [3]int // the child's standard streams; each is its own number, or above 2
	Joins   mounts.Network

	// Deputy is set if the supervisor takes the child's place. All three then share a process
	// group. With nil the keeper has a session of its own, and the child a group.
	Deputy *Deputy
	// Terminal makes standard output, which is a terminal, the controlling one of that session.
	Terminal bool
}

// A Deputy tells the keeper how to judge the signals that the supervisor forwards.
type Deputy struct {
	Manager   int  // the pid of a service manager, which signals a unit's processes one by one
	InUnit    bool // the supervisor is in one of its units
	OwnCgroup bool // the child is going to leave that unit

	// CommandLine is the memory that ps shows. The keeper's copy gets its own name, or whoever
	// signals the supervisor by name would signal the keeper too, which would take that for a signal to the group.
	CommandLine []byte
}

const (
	name   = "(keeper)"
	failed = 125
)

// Start forks a keeper. It reports on the socket, and the child waits for [Go].
func Start(l *Launch, cloneFlags uintptr) (pid int, err error) {
	gate, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(gate[0])
	defer syscall.Close(gate[1])
	k := &keeper{Launch: l, image: child.NewImage(&l.Spec), gate: gate, supervisor: syscall.Getpid()}
	k.image.View.Use(l.Joins)
	if copy(k.name[:], name); l.Mounter != 0 {
		k.inbox = mounts.NewInbox()
	}
	defer restoreFileLimit()()
	pid, errno := k.fork(cloneFlags)
	if errno != 0 {
		return 0, errno
	}
	return pid, nil
}

// restoreFileLimit undoes what Go did at its start, so that the child gets the caller's limit. Only
// package syscall knows that limit, and puts it back before an exec, even one that fails.
func restoreFileLimit() (raiseAgain func()) {
	var raised syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &raised) != nil || raised.Cur != raised.Max-1 {
		return func() {}
	}
	//hermex:allow an empty path starts nothing
	_ = syscall.Exec("", nil, nil)
	return func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &raised) } // it can do with the lower one
}

// settle makes the new process a keeper.
//
//go:nosplit
//go:norace
func (k *keeper) settle() (errno syscall.Errno) {
	const prSetChildSubreaper = 36
	k.pid, _ = raw.Call(syscall.SYS_GETPID, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&k.name)), 0, 0, 0, 0)
	if k.Deputy == nil {
		_, errno = raw.Call(syscall.SYS_SETSID, 0, 0, 0)
	} else {
		line := k.Deputy.CommandLine
		for i := range line {
			line[i] = k.name[min(i, len(name))]
		}
	}
	k.group, _ = raw.Call(syscall.SYS_GETPGID, 0, 0, 0)
	if errno == 0 && k.Terminal {
		_, errno = raw.Call(syscall.SYS_IOCTL, k.Streams[1], syscall.TIOCSCTTY, 0)
	}
	if errno == 0 {
		_, errno = raw.Call(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0)
	}
	return errno
}

// takeGroup is the child's first step.
//
//go:nosplit
//go:norace
func (k *keeper) takeGroup() (errno syscall.Errno) {
	raw.Try(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, int(syscall.SIGKILL), 0)
	raw.Try(syscall.SYS_CLOSE, k.gate[0], 0, 0)
	if k.Deputy == nil {
		raw.Try(syscall.SYS_SETPGID, 0, 0, 0) // so that its `kill 0` spares the keeper
	}
	if k.Terminal {
		pid, _ := raw.Call(syscall.SYS_GETPID, 0, 0, 0)
		group := int32(pid)
		_, _, errno = syscall.RawSyscall6(syscall.SYS_IOCTL, uintptr(k.Streams[1]), syscall.TIOCSPGRP, uintptr(unsafe.Pointer(&group)), 0, 0, 0)
	}
	return errno
}

//go:nosplit
//go:norace
func (k *keeper) takeStreams() (errno syscall.Errno) {
	for to := 0; to < len(k.Streams) && errno == 0; to++ {
		if from := k.Streams[to]; from != to {
			_, errno = raw.Call(syscall.SYS_DUP3, from, to, 0)
		}
	}
	return errno
}

// The keeper's descriptors. They are low, so that one word holds a set of them.
const (
	socketFD = iota
	gateFD
	mounterFD
	signalFD
)

// keepOnlyOwnDescriptors also lets go of the child's streams: a reader must see the end of a pipe when the tree closes it.
//
//go:nosplit
//go:norace
func (k *keeper) keepOnlyOwnDescriptors() syscall.Errno {
	_, errno := raw.Call(syscall.SYS_DUP3, k.Socket, socketFD, 0)
	if errno == 0 {
		k.Socket = socketFD
		_, errno = raw.Call(syscall.SYS_DUP3, k.gate[0], gateFD, 0)
	}
	if errno == 0 {
		_, errno = raw.Call(syscall.SYS_DUP3, max(k.Mounter, gateFD), mounterFD, 0) // without one, anything has to hold its number
	}
	if errno != 0 {
		return errno
	}
	k.image.Sweep.Close()
	all := raw.Everything
	_, _, errno = syscall.RawSyscall6(syscall.SYS_SIGNALFD4, ^uintptr(0), uintptr(unsafe.Pointer(&all)), unsafe.Sizeof(all), syscall.O_NONBLOCK, 0, 0)
	return errno
}
