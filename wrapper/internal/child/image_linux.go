package child

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/raw"
	"github.com/hermex-dev/hermex/wrapper/internal/shield"
)

// An Image is a Spec laid out for a forked process, which can allocate nothing.
type Image struct {
	shape
	path      *byte
	args, env []*byte
	pids      [][]byte // the room for each value of OwnPID
	guard     *shield.Guard
}

// NewImage takes a Spec that holds no NUL.
func NewImage(spec *Spec) *Image {
	const digits = 10
	im := &Image{shape: newShape(spec), path: cString(spec.Path, 0), args: cStrings(spec.Args), env: cStrings(spec.Env)}
	for _, i := range spec.OwnPID {
		im.env[i] = cString(spec.Env[i], digits)
		im.pids = append(im.pids, unsafe.Slice(im.env[i], len(spec.Env[i])+digits)[len(spec.Env[i]):])
	}
	if spec.Shield > 0 {
		im.guard = shield.NewGuard()
	}
	return im
}

func cStrings(texts []string) []*byte {
	list := make([]*byte, len(texts)+1)
	for i, text := range texts {
		list[i] = cString(text, 0)
	}
	return list
}

// Exec follows Take, in the child of a keeper. It returns only on failure.
//
//go:nosplit
//go:norace
func (im *Image) Exec(keeper int) (Step, syscall.Errno) {
	pid, _ := raw.Call(syscall.SYS_GETPID, 0, 0, 0)
	for _, room := range im.pids {
		length := 0
		for n := pid; n > 0; n /= 10 {
			length++
		}
		for n := pid; n > 0; n /= 10 {
			length--
			room[length] = byte('0' + n%10)
		}
	}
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
