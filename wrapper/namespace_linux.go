package wrapper

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/descriptors"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/filter"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/raw"
	"github.com/hermex-dev/hermex/wrapper/internal/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/stub"
)

var namespacesWork atomic.Bool

// checkNamespaces tries them for an explanation, and where a filter might kill the launch for
// trying. Any other launch finds out by itself.
func (p *plan) checkNamespaces() error {
	if !mounts.Supported() {
		return fault.New("do without them on this machine", "hide, read_only and writable are not available on %s", runtime.GOARCH)
	}
	if namespacesWork.Load() || !p.explaining && !filter.Active() {
		return nil
	}
	if err := mounts.Try(p.View.NeedsOneThread()); err != nil {
		return noNamespace(p.View.NeedsOneThread(), err)
	}
	namespacesWork.Store(true)
	return nil
}

func sysctl(name string) string {
	text, _ := os.ReadFile("/proc/sys/" + name) // most kernels lack most of these
	return strings.TrimSpace(string(text))
}

// noNamespace finds out why this host refuses. The error may be nil, for a message that is written beforehand.
func noNamespace(user bool, err error) *fault.Error {
	const cannot = "cannot hide paths: "
	switch {
	case user && sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return fault.New("install hermex's AppArmor profile, as docs/paths.md shows", cannot+"AppArmor lets only programs with a profile use user namespaces").Because(err)
	case user && sysctl("kernel/unprivileged_userns_clone") == "0":
		return fault.New("as root, run sysctl kernel.unprivileged_userns_clone=1", cannot+"this host forbids user namespaces").Because(err)
	case user && sysctl("user/max_user_namespaces") == "0":
		return fault.New("as root, run sysctl user.max_user_namespaces=10000; on NixOS, set security.allowUserNamespaces", cannot+"this host forbids user namespaces").Because(err)
	case filter.Active():
		return fault.New("a unit needs RestrictNamespaces=no and SystemCallFilter=@mount, and a container a seccomp profile that allows user namespaces; "+
			"inside a launch that hides paths, no other can", cannot+"a system call filter forbids namespaces or mounts").Because(err)
	case err == nil:
		return fault.New("`hermex explain` with the same flags gives the cause", cannot+"this host refuses the namespace")
	}
	return fault.New("a chroot allows none, and a security module or the limits in /proc/sys/user may forbid them", cannot+"this host refuses the namespace: %v", err)
}

// viewError explains why a step of the view has failed. The error may be nil, as for noNamespace.
func viewError(spec *child.Spec, index int, err error) *fault.Error {
	cause := any(err)
	if err == nil {
		cause = "the kernel refused"
	}
	switch step := spec.View.Step(index); step.Op {
	case mounts.User, mounts.Begin:
		return noNamespace(spec.View.NeedsOneThread(), err)
	case mounts.Enter:
		return badDir(step.Path, cause)
	case mounts.Lock:
		return fault.New("use a kernel with seccomp filters", "cannot keep the child among its mounts: %v", cause)
	default:
		return fault.New("start again if it has just changed; `hermex explain` shows the rules", "cannot mount on %q: %v", step.Path, cause)
	}
}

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
	program, err := stub.Relay(runtime.GOARCH, p.Path, notRunnable, func(place func([]byte) uintptr) ([]stub.Syscall, int) {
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
