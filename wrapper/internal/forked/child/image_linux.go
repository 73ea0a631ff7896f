package child

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
)

// An Image is a Spec laid out for a forked process, which can allocate nothing.
type Image struct {
	shape
	path      *byte
	args, env []*byte
	pids      [][]byte // for each of OwnPID, its entry from PID up to and with the NUL
	guard     *shield.Guard
}

// NewImage takes a Spec that holds no NUL.
func NewImage(spec *Spec) *Image {
	im := &Image{shape: newShape(spec), path: cString(spec.Path), args: cStrings(spec.Args), env: cStrings(spec.Env)}
	for _, name := range spec.OwnPID {
		for i, entry := range spec.Env {
			for at := len(name) + 1; at+len(PID) <= len(entry) && entry[:len(name)+1] == name+"="; at++ {
				if entry[at:at+len(PID)] == PID {
					im.pids = append(im.pids, unsafe.Slice(im.env[i], len(entry)+1)[at:])
				}
			}
		}
	}
	if spec.Shield > 0 {
		im.guard = shield.NewGuard()
	}
	return im
}

func cStrings(texts []string) []*byte {
	list := make([]*byte, len(texts)+1)
	for i, text := range texts {
		list[i] = cString(text)
	}
	return list
}

// Exec follows Take, in the child of a keeper. It returns only on failure.
//
//go:nosplit
//go:norace
func (im *Image) Exec(keeper int) (Step, syscall.Errno) {
	im.writePID()
	if im.guard != nil {
		if errno := im.guard.Protect(keeper); errno != 0 {
			return Shield, errno
		}
	}
	//hermex:allow the spec is what the helper decided
	_, _, errno := syscall.RawSyscall6(syscall.SYS_EXECVE,
		uintptr(unsafe.Pointer(im.path)), uintptr(unsafe.Pointer(&im.args[0])), uintptr(unsafe.Pointer(&im.env[0])), 0, 0, 0)
	return Exec, errno
}

//go:nosplit
//go:norace
func (im *Image) writePID() {
	pid, _ := raw.Call(syscall.SYS_GETPID, 0, 0, 0)
	digits := 0
	for n := pid; n > 0; n /= 10 {
		digits++
	}
	for _, text := range im.pids {
		for n, i := pid, digits-1; n > 0; n, i = n/10, i-1 {
			text[i] = byte('0' + n%10)
		}
		for i := len(PID); i < len(text); i++ {
			text[i-len(PID)+digits] = text[i]
		}
	}
}
