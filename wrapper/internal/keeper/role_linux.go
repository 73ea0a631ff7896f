package keeper

import (
	"syscall"
	"unsafe"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
)

const failed = 125

func init() {
	switch role, fd := Role(); role {
	case Plain:
		Run(fd, nil)
	case stage:
		runStage(fd + 1)
	}
}

// Role returns what this process was started as, and its socket. It takes both the variable and
// the argv, so a stray variable changes nothing.
func Role() (role string, fd int) {
	value, ok := syscall.Getenv(Variable)
	if !ok {
		return "", 0
	}
	cmdline, _ := readFile("/proc/self/cmdline")
	role, _, _ = cut(cmdline, 0)
	if role != Plain && role != Witnessed && role != stage {
		return "", 0
	}
	if privileged() {
		syscall.Exit(failed) // or any user could run anything through a setuid program that imports hermex
	}
	fd, _ = descriptors.Number(value)
	return role, fd
}

// privileged reports whether exec gave this process more than its caller had. In doubt it did.
func privileged() bool {
	const atSecure, word = 23, int(unsafe.Sizeof(uintptr(0)))
	auxv, _ := readFile("/proc/self/auxv")
	for ; len(auxv) >= 2*word; auxv = auxv[2*word:] {
		var pair [2]uintptr
		copy(unsafe.Slice((*byte)(unsafe.Pointer(&pair)), 2*word), auxv)
		if pair[0] == atSecure {
			return pair[1] != 0
		}
	}
	return true
}

func runStage(fd int) {
	if spec, whole := decodeSpec(readAll(fd)); whole {
		failure := child.Become(&spec)
		send(fd, Kind(failure.Step), errno(failure.Err))
	}
	syscall.Exit(failed)
}
