package mounts

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
)

// A Program is a view laid out for this process, or for a fork of it.
type Program struct {
	calls []Call
	slots []uintptr
	data  [][]uint64 // what the calls point to

	next, lockAt int // among the calls
}

// NewProgram lays a view out. An empty one gives a program that does nothing.
func NewProgram(v View) *Program {
	p := new(Program)
	if v.Len() == 0 {
		return p
	}
	calls, slots := Compile(v, func(data []byte) uintptr {
		words := make([]uint64, len(data)/8+1)
		p.data = append(p.data, words)
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), len(data)), data)
		return uintptr(unsafe.Pointer(&words[0]))
	})
	p.calls, p.slots = calls, make([]uintptr, slots)
	for p.lockAt < len(calls) && v.Step(calls[p.lockAt].Step).Op != Lock {
		p.lockAt++
	}
	return p
}

// Use gives the steps that Join their descriptors.
func (p *Program) Use(n Network) {
	if n.Net != 0 {
		p.slots[netSlot], p.slots[userSlot] = uintptr(n.Net), uintptr(n.User)
	}
}

// Run changes the calling thread's view, or returns the step that failed. The caller has locked
// the thread or is forked: see package raw. Without lock it stops before that step, and a second call goes on from there.
//
//go:nosplit
//go:norace
func (p *Program) Run(lock bool) (step int, errno syscall.Errno) {
	for skipped := -1; p.next < p.lockAt || lock && p.next < len(p.calls); p.next++ {
		c := &p.calls[p.next]
		if c.Step == skipped {
			continue
		}
		if c.Load != 0 {
			c.Args[0] = p.slots[c.Load]
		}
		p.slots[c.Save], _, errno = syscall.RawSyscall6(c.Number, c.Args[0], c.Args[1], c.Args[2], c.Args[3], c.Args[4], c.Args[5])
		if errno == syscall.ENOENT && c.Racy {
			skipped = c.Step
		} else if errno != 0 {
			return c.Step, errno
		}
	}
	return 0, 0
}

// Try makes a small view with every kind of call in a process of its own, which then ends.
// The error is ENOSYS if that was killed, as a system call filter does.
func Try(user, network bool) error {
	var v View
	if user {
		v.Add(User, "", "")
	}
	if network {
		v.Add(Unlink, "", "")
	}
	v.Add(Begin, "", "")
	v.Add(Replace, "/proc/version", "")
	v.Add(Enter, "/", "")
	v.Add(Lock, "", "")
	status, err := raw.Wait(NewProgram(v).forkAndRun())
	switch {
	case err != nil:
		return err
	case !status.Exited():
		return syscall.ENOSYS
	case status.ExitStatus() != 0:
		return syscall.Errno(status.ExitStatus())
	}
	return nil
}

//go:norace
func (p *Program) forkAndRun() (pid int, errno syscall.Errno) {
	mask := raw.SetMask(raw.Everything)
	if pid, errno = raw.Fork(raw.Unseen); pid != 0 {
		raw.SetMask(mask)
		return pid, errno
	}
	var noCore syscall.Rlimit
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRLIMIT64, 0, syscall.RLIMIT_CORE, uintptr(unsafe.Pointer(&noCore)), 0, 0, 0)
	_, errno = p.Run(true)
	raw.Exit(int(errno))
	return 0, 0
}
