package wrapper

import (
	"errors"
	"strings"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
)

// startError explains a failure of the last steps of a launch. Any other error passes through.
func startError(spec *child.Spec, err error) error {
	var failure *child.Failure
	if !errors.As(err, &failure) {
		return err
	}
	switch {
	case failure.Step == child.Streams:
		return fault.New("check the limit on descriptors", "cannot give the child its streams: %v", failure.Err)
	case failure.Step >= child.View:
		return viewError(spec, int(failure.Step-child.View), failure.Err)
	case failure.Step == child.Chdir:
		return badDir(spec.Dir, failure.Err)
	case failure.Step == child.Shield:
		return fault.New("Landlock nests 16 deep at most, and a system call filter must allow it; or use shield off",
			"cannot raise the shield: %v", failure.Err)
	case errors.Is(failure.Err, syscall.E2BIG):
		return tooLarge(spec.Args, spec.Env)
	}
	hint, cause := "check the file, and the file system that it is on", failure.Error()
	switch interpreter := lookup.Interpreter(spec.Path); {
	case errors.Is(failure.Err, syscall.ENOEXEC):
		hint, cause = "a script needs a #! line, and a binary must be built for this machine", "the kernel does not know its format"
	case !errors.Is(failure.Err, syscall.ENOENT):
	case strings.HasSuffix(interpreter, "\r"):
		hint, cause = "save the script with LF line ends", "its interpreter is missing, because its #! line ends in CRLF"
	case interpreter != "":
		hint, cause = "install it, or correct the script's #! line", "its interpreter "+fault.Name(interpreter)+" is missing"
	default:
		hint, cause = "it was built for another system; on NixOS, package it or use nix-ld", "its dynamic loader is missing"
	}
	return fault.New(hint, "cannot run %s: %s", fault.Name(spec.Path), cause).WithStatus(fault.NotRunnable).Because(failure.Err)
}
