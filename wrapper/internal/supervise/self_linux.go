package supervise

import (
	"os"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/keeper"
)

// NoKeeper says why this program cannot start itself again as a keeper, or "".
func NoKeeper() string { return noKeeper() }

var noKeeper = sync.OnceValue(func() string {
	start, end := ownRange(keeper.CodeStartField, keeper.CodeEndField)
	if end == 0 {
		return "/proc is not mounted"
	}
	const atSecure = 23
	auxv, _ := unix.Auxv()
	for _, pair := range auxv {
		if pair[0] == atSecure && pair[1] != 0 {
			return "it is setuid or has file capabilities"
		}
	}
	const foreign = "its main program is not this Go program"
	if code := uint64(reflect.ValueOf(keeper.Run).Pointer()); code < start || code >= end {
		return foreign // a shared library or a plug-in
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "-buildmode" && setting.Value == "c-archive" {
				return foreign
			}
		}
	}
	return ""
})

func ownRange(startField, endField int) (start, end uint64) {
	field := func(n int) uint64 {
		address, _ := strconv.ParseUint(strings.TrimSpace(keeper.StatField("/proc", 0, n)), 10, 64)
		return address
	}
	return field(startField), field(endField)
}

// WipeEnviron zeroes the memory that /proc/PID/environ shows, which os.Clearenv leaves as it was.
func WipeEnviron() error {
	start, end := ownRange(keeper.EnvStartField, keeper.EnvEndField)
	if start >= end {
		return nil // empty, or there is no /proc to read it from
	}
	zeros := make([]byte, end-start)
	mem, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err == nil {
		defer mem.Close()
		_, err = mem.WriteAt(zeros, int64(start))
	}
	if err != nil { // a process that is not dumpable cannot open its own mem
		local := unix.Iovec{Base: &zeros[0]}
		local.SetLen(len(zeros))
		_, err = unix.ProcessVMWritev(os.Getpid(), []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(start), Len: len(zeros)}}, 0)
	}
	if err != nil {
		return fault.New("let this process write to /proc/self/mem", "cannot clear this process's own environment: %v", err)
	}
	return nil
}
