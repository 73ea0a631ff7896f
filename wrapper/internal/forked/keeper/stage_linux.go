package keeper

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
)

// How to start a stage. It takes both the variable and the argv, so a stray variable changes nothing.
const (
	Self     = "/proc/self/exe"   // the running executable, even after its file was replaced
	Stage    = name               // the whole argv, which the keeper inherits
	Variable = "HERMEX_KEEPER_FD" // holds the descriptor of the keeper's socket
)

func init() {
	if value, ok := syscall.Getenv(Variable); ok && commandLine() == Stage+"\x00" {
		socket, _ := descriptors.Number(value)
		syscall.Exit(runStage(socket))
	}
}

func runStage(socket int) (status int) {
	if Privileged() {
		return failed // or any user could run anything through a setuid program that imports hermex
	}
	l, whole := decode(readBlock(socket))
	if !whole {
		return failed
	}
	l.Socket, l.Streams = socket, [3]int{0, 1, 2}
	if _, err := Start(&l, syscall.CLONE_PARENT); err != nil {
		errno, _ := err.(syscall.Errno) //nolint:errorlint // it comes straight from a system call
		_, _ = syscall.Write(socket, (&Message{Kind: NoFork, N: int32(errno)}).Bytes())
		return failed
	}
	return 0
}

// getAuxv is what package runtime keeps open for golang.org/x/sys. /proc/self/auxv is closed to a
// program that its user may run and not read.
//
//go:linkname getAuxv runtime.getAuxv
func getAuxv() []uintptr

// Privileged reports whether exec gave this process more than its caller had. In doubt it did.
func Privileged() bool {
	const atSecure = 23
	for auxv := getAuxv(); len(auxv) >= 2; auxv = auxv[2:] {
		if auxv[0] == atSecure {
			return auxv[1] != 0
		}
	}
	return true
}

func commandLine() string {
	fd, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	return string(readUpTo(fd, len(Stage)+2))
}

// readBlock reads what [Encode] wrote, and none of the messages that follow it.
func readBlock(fd int) string {
	var length uint32
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&length)), lengthSize), readUpTo(fd, lengthSize))
	return string(readUpTo(fd, int(length)))
}

func readUpTo(fd, length int) []byte {
	data := make([]byte, 0, length)
	for len(data) < length {
		n, err := syscall.Read(fd, data[len(data):length])
		if n > 0 {
			data = data[:len(data)+n]
		} else if err != syscall.EINTR {
			break
		}
	}
	return data
}
