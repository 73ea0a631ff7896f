package wrapper

import (
	"os"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/raw"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
)

// canEnterInPlace reports whether this process can take the profile's view without a fork.
func (p *plan) canEnterInPlace() bool {
	if !p.hasPaths() {
		return true
	}
	if mayMount, _ := shield.Capable(); mayMount {
		return true
	}
	return (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64") && !filter.Active() && sysctl("vm/memfd_noexec") != "2"
}

// becomeByRelay is child.Become where the view has a user namespace, which only a process with
// one thread can enter. This one executes a small program from memory, which takes the view,
// raises the shield and executes the child's.
func (p *plan) becomeByRelay() error {
	if err := lookup.Foresee(p.Path, p.Dir); err != nil { // the relay could not tell which error it was
		return startError(&p.Spec, &child.Failure{Step: child.Exec, Err: err})
	}
	ruleset, errno := shield.NewRuleset(p.Shield, p.Sealed)
	if errno != 0 {
		return startError(&p.Spec, &child.Failure{Step: child.Shield, Err: errno})
	}
	notRunnable := fault.New("check the file and its interpreter, which may be hidden; with a timeout, hermex gives the cause", "cannot run %s", fault.Name(p.Path)).
		WithStatus(fault.NotRunnable)
	program, err := stub.Trampoline(runtime.GOARCH, p.Path, notRunnable, func(place func([]byte) uintptr) ([]stub.Syscall, int) {
		calls, slots := mounts.Compile(p.View, place)
		return p.relayed(calls, ruleset), slots
	})
	if err != nil {
		return err
	}
	fd, err := unix.MemfdCreate("hermex", unix.MFD_CLOEXEC|unix.MFD_EXEC)
	if err == unix.EINVAL { // before Linux 6.3
		fd, err = unix.MemfdCreate("hermex", unix.MFD_CLOEXEC)
	}
	if err == nil {
		file := os.NewFile(uintptr(fd), "relay")
		defer file.Close()
		_, err = file.Write(program)
	}
	if err == nil {
		for _, signal := range p.Ignore {
			raw.Swap(signal, raw.Action{Handler: raw.Ignored})
		}
		descriptors.NewSweep().CloseOnExec(append(p.KeepFD, ruleset))
		//hermex:allow the relay executes what the helper decided
		err = syscall.Exec("/proc/self/fd/"+strconv.Itoa(fd), p.Args, p.Env)
	}
	return fault.New("add a timeout, with which hermex forks instead", "cannot hide paths in place: %v", fault.Cause(err))
}

// relayed gives each call of the view its message, and adds those of the shield.
func (p *plan) relayed(calls []mounts.Call, ruleset int) (list []stub.Syscall) {
	failures := make([]*fault.Error, p.View.Len())
	for i := range failures {
		if i > 0 && p.View.Step(i).Op == mounts.Begin {
			failures[i] = failures[0]
		} else {
			failures[i] = viewError(&p.Spec, i, nil)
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
