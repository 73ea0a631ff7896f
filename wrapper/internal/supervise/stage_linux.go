package supervise

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"reflect"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/keeper"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// NoStage says why this program cannot start itself again as a stage, or "". Without one, only a deputy can have a keeper.
func NoStage() (why string, err error) {
	own, err := ownStat()
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) {
		return "", cannotSupervise(err)
	}
	start, end := own.code()
	switch code := reflect.ValueOf(keeper.Start).Pointer(); {
	case end == 0:
		return "/proc is not mounted", nil
	case keeper.Privileged():
		return "it is setuid or has file capabilities", nil
	case code < start || code >= end || isArchive(): // a shared library, a plug-in or a C archive
		return "its main program is not this Go program", nil
	}
	return "", nil
}

var isArchive = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-buildmode", Value: "c-archive"})
})

var (
	keeperCalls = filter.Probe{Calls: []uintptr{unix.SYS_SOCKETPAIR, unix.SYS_SENDTO, unix.SYS_SIGNALFD4}}
	pipeCalls   = filter.Probe{Calls: []uintptr{unix.SYS_PIPE2}}
)

// CheckFilter refuses a keeper, and with pipes also those, where a system call filter would kill this process for them.
func CheckFilter(pipes bool) error {
	calls := "socketpair, sendto or signalfd4"
	allowed, err := keeperCalls.Allowed()
	if allowed && pipes {
		calls = "pipe2"
		allowed, err = pipeCalls.Allowed()
	}
	switch {
	case err != nil:
		return cannotSupervise(err)
	case !allowed:
		return fault.New("allow that in the unit's SystemCallFilter=", "cannot supervise the child: a system call filter forbids %s", calls)
	}
	return nil
}

// startStage gives the stage the child's streams, each kept descriptor at its own number, and the keeper's own after them.
func (l *link) startStage(launch *keeper.Launch, s *streams) error {
	//hermex:allow the stage is this same program, with an environment that is made here
	cmd := &exec.Cmd{Path: keeper.Self, Args: []string{keeper.Stage}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	s.attach(cmd)
	defer func() {
		for _, f := range cmd.ExtraFiles {
			f.Close()
		}
	}()
	sources := map[int]int{} // by the child's number
	for _, fd := range launch.KeepFD {
		sources[fd] = fd
	}
	for i, fd := range l.job.Extra {
		sources[3+i] = fd
	}
	launch.KeepFD = slices.Sorted(maps.Keys(sources))
	passed := launch.KeepFD
	for _, own := range []*int{&launch.Mounter, &launch.Joins.Net, &launch.Joins.User} {
		if fd := slices.Max(append([]int{2}, passed...)) + 1; *own != 0 {
			sources[fd], *own, passed = *own, fd, append(slices.Clip(passed), fd)
		}
	}
	for _, fd := range passed {
		duplicate, err := unix.FcntlInt(uintptr(sources[fd]), unix.F_DUPFD_CLOEXEC, 3)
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
	ours, _, fd, err := osfile.SocketPair()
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
