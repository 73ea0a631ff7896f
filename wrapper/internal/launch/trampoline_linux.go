package launch

import (
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
)

func canUseTrampoline() bool {
	return (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64") && !filter.Active() && diagnose.Sysctl("vm/memfd_noexec") != "2"
}

// becomeByTrampoline is child.Become where the view has a user namespace, which only a process with
// one thread can enter. This one executes a small program from memory, which takes the view,
// raises the shield and executes the child's.
func becomeByTrampoline(spec *child.Spec) error {
	if err := diagnose.Foresee(spec); err != nil { // the trampoline could not tell which error it was
		return err
	}
	ruleset, errno := shield.NewRuleset(spec.Shield, spec.Sealed, !spec.Signals, spec.Nested)
	if errno != 0 {
		return diagnose.Start(spec, &child.Failure{Step: child.Shield, Err: errno})
	}
	notRunnable := fault.New("check the file and its interpreter, which may be hidden; with a timeout, hermex gives the cause", "cannot run %s", fault.Name(spec.Path)).
		WithStatus(fault.NotRunnable)
	program, err := stub.Trampoline(runtime.GOARCH, spec.Path, notRunnable, func(place func([]byte) uintptr) ([]stub.Syscall, int) {
		calls, slots := mounts.Compile(spec.View, place)
		return lastCalls(spec, calls, ruleset), slots
	})
	if err != nil {
		return err
	}
	fd, err := unix.MemfdCreate("hermex", unix.MFD_CLOEXEC|unix.MFD_EXEC)
	if err == unix.EINVAL { // before Linux 6.3
		fd, err = unix.MemfdCreate("hermex", unix.MFD_CLOEXEC)
	}
	if err == nil {
		file := os.NewFile(uintptr(fd), "trampoline")
		defer file.Close()
		_, err = file.Write(program)
	}
	if err == nil {
		for _, signal := range spec.Ignore {
			raw.Swap(signal, raw.Action{Handler: raw.Ignored})
		}
		descriptors.NewSweep().CloseOnExec(append(spec.KeepFD, ruleset))
		//hermex:allow the trampoline executes what the helper decided
		err = syscall.Exec("/proc/self/fd/"+strconv.Itoa(fd), spec.Args, spec.Env)
	}
	return fault.New("add a timeout, with which hermex forks instead", "cannot hide paths in place: %v", fault.Cause(err))
}

// lastCalls gives each call of the view its message, and adds those of the shield.
func lastCalls(spec *child.Spec, calls []mounts.Call, ruleset int) (list []stub.Syscall) {
	failures := make([]*fault.Error, spec.View.Len())
	for i := range failures {
		if i > 0 && spec.View.Step(i).Op == mounts.Begin {
			failures[i] = failures[0]
		} else {
			failures[i] = diagnose.View(spec, i, nil)
		}
	}
	for i, c := range calls {
		call := stub.Syscall{Number: c.Number, Args: c.Args, Load: c.Load, Save: c.Save, Failure: failures[c.Step]}
		for c.Racy && i+call.Skip < len(calls) && calls[i+call.Skip].Step == c.Step {
			call.Skip++
		}
		list = append(list, call)
	}
	noShield := fault.New("Landlock nests 16 deep at most", "cannot raise the shield")
	for _, c := range shield.Calls(ruleset) {
		list = append(list, stub.Syscall{Number: c[0], Args: [6]uintptr{c[1], c[2]}, Failure: noShield})
	}
	return append(list, stub.Syscall{Number: unix.SYS_CLOSE, Args: [6]uintptr{uintptr(ruleset)}})
}
