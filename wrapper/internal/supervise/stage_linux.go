package supervise

import (
	"os"
	"os/exec"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/keeper"
)

// NoKeeper says why this program cannot have a keeper, or "". One that is not the deputy of its
// child needs a stage, and so has to be able to start itself again.
func NoKeeper(deputy bool) string {
	if deputy {
		return ""
	}
	return noStage()
}

var noStage = sync.OnceValue(func() string {
	start, end := ownStat().code()
	if end == 0 {
		return "/proc is not mounted"
	}
	if keeper.Privileged() {
		return "it is setuid or has file capabilities"
	}
	const foreign = "its main program is not this Go program"
	if code := reflect.ValueOf(keeper.Start).Pointer(); code < start || code >= end {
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

// Forbidden names the system calls that supervision needs and a filter forbids, or returns "".
func Forbidden(pipes bool) string {
	switch {
	case !keeperAllowed():
		return "socketpair, sendto or signalfd4"
	case pipes && !pipesAllowed():
		return "pipe2"
	}
	return ""
}

var (
	keeperAllowed = sync.OnceValue(func() bool { return filter.Allows(unix.SYS_SOCKETPAIR, unix.SYS_SENDTO, unix.SYS_SIGNALFD4) })
	pipesAllowed  = sync.OnceValue(func() bool { return filter.Allows(unix.SYS_PIPE2) })
)

// socketPair returns the supervisor's end, which Go polls, and the keeper's.
func socketPair() (ours *os.File, oursFD, theirs int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, 0, err
	}
	_ = unix.SetNonblock(pair[0], true)
	return os.NewFile(uintptr(pair[0]), "keeper"), pair[0], pair[1], nil
}

// startStage gives the stage the child's streams, each kept descriptor at its own number, and the socket after them.
func (l *link) startStage(launch *keeper.Launch, s *streams) error {
	//hermex:allow the stage is this same program, with an environment that is made here
	cmd := &exec.Cmd{Path: keeper.Self, Args: []string{keeper.Stage}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	s.attach(cmd)
	defer func() {
		for _, f := range cmd.ExtraFiles {
			f.Close()
		}
	}()
	for _, fd := range slices.Sorted(slices.Values(launch.KeepFD)) {
		duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err != nil {
			return err
		}
		cmd.ExtraFiles = append(cmd.ExtraFiles, make([]*os.File, fd-3-len(cmd.ExtraFiles))...)
		cmd.ExtraFiles = append(cmd.ExtraFiles, os.NewFile(uintptr(duplicate), "kept"))
	}
	cmd.Env = []string{keeper.Variable + "=" + strconv.Itoa(3+len(cmd.ExtraFiles)), "GOMAXPROCS=1", "GOGC=off"}
	if path, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+path) // a dynamically linked host may not start without it
	}
	ours, _, fd, err := socketPair()
	if err != nil {
		return err
	}
	theirs := os.NewFile(uintptr(fd), "keeper")
	l.socket, cmd.ExtraFiles = ours, append(cmd.ExtraFiles, theirs)
	if err := cmd.Start(); err != nil {
		return err
	}
	theirs.Close() // or a write to a stage that has died would never end
	l.stage = cmd.Process
	_, _ = l.socket.Write(keeper.Encode(launch)) // a stage that died shows on reading
	return nil
}
