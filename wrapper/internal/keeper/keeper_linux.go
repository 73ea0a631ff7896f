package keeper

import (
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
)

// A Witness is asked about each forwarded signal, and calls deliver unless it saw the signal
// go to the whole process group. It must not block.
type Witness func(signal syscall.Signal, deliver func())

type keeper struct {
	socket  int
	witness Witness
	wakes   atomic.Int64 // counts Wake messages; only the last one holds
	alone   atomic.Bool  // the supervisor has let go, or died

	mu     sync.Mutex
	child  int          // 0 once it is reaped
	termed map[int]bool // nil until the tree is told to end
}

// Run is the keeper's main. It exits when the tree is gone.
func Run(socket int, witness Witness) {
	k := &keeper{socket: socket, witness: witness}
	if err := k.start(); err != nil {
		send(socket, NoFork, errno(err))
		syscall.Exit(failed)
	}
	send(socket, Started, k.child)
	go k.obey()
	if sawStop := k.reap(); sawStop && witness != nil {
		k.handOver()
	}
	syscall.Exit(0)
}

// handOver stays until the supervisor has taken the news: it may be stopped, and nobody else would wake it.
func (k *keeper) handOver() {
	_ = syscall.Shutdown(k.socket, syscall.SHUT_WR)
	for supervisor := syscall.Getppid(); !k.alone.Load(); sleep(Tick / 10) {
		if IsStopped(supervisor) {
			_ = syscall.Kill(supervisor, syscall.SIGCONT)
		}
	}
}

func (k *keeper) start() (err error) {
	const prSetName, prSetChildSubreaper = 15, 36
	name := []byte("keeper\x00")
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, prSetName, uintptr(unsafe.Pointer(&name[0])), 0) // only for ps
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	syscall.CloseOnExec(k.socket)
	inherited := descriptors.Leaking()
	//hermex:allow the stage starts nothing until it has the helper's spec
	k.child, err = syscall.ForkExec(Self, []string{stage}, &syscall.ProcAttr{
		Env:   syscall.Environ(),
		Files: []uintptr{0, 1, 2},
		// Without a witness the child gets a group of its own, so its `kill 0` spares the keeper.
		Sys: &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: k.witness == nil},
	})
	// A reader must see the end of a pipe when the tree closes it.
	for _, fd := range append(inherited, 0, 1, 2) {
		syscall.Close(fd)
	}
	if k.witness == nil {
		// A service manager signals every process of a unit. The child's end is the keeper's.
		for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGABRT} {
			child.Ignore(signal)
		}
	}
	return err
}

func (k *keeper) reap() (sawStop bool) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED|syscall.WALL, nil)
		if err == syscall.EINTR {
			continue
		}
		if err != nil {
			return sawStop
		}
		k.mu.Lock()
		switch {
		case pid == k.child && status.Stopped():
			sawStop = true
			send(k.socket, Stopped, int(status.StopSignal()))
		case pid == k.child:
			k.child = 0
			send(k.socket, Exited, int(status))
		}
		if k.termed != nil {
			k.terminate() // what was forked while TERM went round is an orphan now
		}
		k.mu.Unlock()
	}
}

func (k *keeper) obey() {
	for {
		var m Message
		n, _, err := syscall.Recvfrom(k.socket, m[:], syscall.MSG_WAITALL)
		if err == syscall.EINTR {
			continue
		}
		if n < len(m) {
			k.alone.Store(true)
			killTree()
		}
		switch signal := syscall.Signal(m.Number()); {
		case m.Kind() == Kill:
			go killTree()
		case m.Kind() == Terminate:
			k.mu.Lock()
			k.terminate()
			k.mu.Unlock()
		case m.Kind() == Wake:
			go k.wake(m.Number(), k.wakes.Add(1))
		case m.Kind() == Forward && k.witness != nil && k.sharesGroup():
			k.witness(signal, func() { k.signal(signal) })
		default:
			k.signal(signal)
		}
	}
}

// wake continues the supervisor once the child has gone on or the ticks are used up. It may be
// slow to stop, or continued by someone else, so it is watched for a while.
func (k *keeper) wake(ticks int, turn int64) {
	supervisor := syscall.Getppid()
	for patience := 50; patience > 0; ticks-- {
		if sleep(Tick); k.wakes.Load() != turn {
			return
		}
		k.mu.Lock()
		due := ticks <= 1 || k.child == 0 || !IsStopped(k.child)
		k.mu.Unlock()
		switch {
		case !IsStopped(supervisor):
			patience--
		case due:
			_ = syscall.Kill(supervisor, syscall.SIGCONT)
			return
		}
	}
}

func (k *keeper) sharesGroup() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	group, err := syscall.Getpgid(k.child)
	return err == nil && group == syscall.Getpgrp()
}

func (k *keeper) signal(signal syscall.Signal) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.child != 0 {
		_ = syscall.Kill(k.child, signal) // it may have just ended
	}
}

// terminate sends TERM once to each process. What a process starts after its TERM is its
// clean-up, and is left alone as long as that process lives.
func (k *keeper) terminate() {
	if k.termed == nil {
		k.termed = map[int]bool{}
	}
	for _, pid := range descendants("/proc", syscall.Getpid(), k.termed) {
		k.termed[pid] = true
		_ = syscall.Kill(pid, syscall.SIGTERM)
		_ = syscall.Kill(pid, syscall.SIGCONT) // a stopped process would never see the TERM
	}
}

// killTree never returns: Run ends the process when no child is left.
func killTree() {
	const millisecond = 1e6
	for pause := int64(millisecond); ; pause = min(pause+millisecond, 500*millisecond) {
		for _, pid := range descendants("/proc", syscall.Getpid(), nil) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		sleep(pause)
	}
}

func sleep(nanoseconds int64) {
	left := syscall.NsecToTimespec(nanoseconds)
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
		continue
	}
}
