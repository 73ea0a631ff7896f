// Package diagnose finds the cause and the fix when the last steps of a launch fail, or are sure to.
package diagnose

import (
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
)

// Start explains a failure of the last steps of a launch. Any other error passes through.
func Start(spec *child.Spec, err error) error {
	var failure *child.Failure
	if !errors.As(err, &failure) {
		return err
	}
	switch {
	case failure.Step == child.Streams:
		return fault.New("check the limit on descriptors", "cannot give the child its streams: %v", failure.Err)
	case failure.Step >= child.View:
		return View(spec, int(failure.Step-child.View), failure.Err)
	case failure.Step == child.Chdir:
		return BadDir(spec.Dir, failure.Err)
	case failure.Step == child.Shield:
		return fault.New("Landlock nests 16 deep at most, and a system call filter must allow it; or use shield off",
			"cannot raise the shield: %v", failure.Err)
	case failure.Step == child.AppArmor:
		return fault.New("load the AppArmor profile that came with this hermex", "cannot take hermex's AppArmor profile from the child: %v", failure.Err)
	case errors.Is(failure.Err, syscall.E2BIG):
		return TooLarge(spec.Args, spec.Env)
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
	return fault.OfRequest(fault.New(hint, "cannot run %s: %s", fault.Name(spec.Path), cause).WithStatus(fault.NotRunnable).Because(failure.Err))
}

// Foresee returns the error that a launch otherwise leaves to Linux to find.
func Foresee(spec *child.Spec) error {
	if err := lookup.Foresee(spec.Path, spec.Dir); err != nil && runtime.GOOS == "linux" {
		return Start(spec, &child.Failure{Step: child.Exec, Err: err})
	}
	return nil
}

// BadDir is for a folder that cannot be entered.
func BadDir(dir string, cause any) *fault.Error {
	return fault.New("name a folder that exists and that you may enter", "cannot work in %q: %v", dir, cause)
}

// TooLarge names the largest of what exec refuses, where the kernel says only E2BIG.
func TooLarge(args, env []string) error {
	all := slices.Concat(args, env)
	largest := 0
	for i, text := range all {
		if len(text) > len(all[largest]) {
			largest = i
		}
	}
	what := "argument " + strconv.Itoa(largest)
	if largest >= len(args) {
		name, _, _ := strings.Cut(all[largest], "=")
		what = "variable " + fault.Name(name)
	}
	return fault.OfRequest(fault.New("pass large data in a file or on standard input",
		"the arguments and environment are too large for exec; the largest is %s, at %d bytes", what, len(all[largest])))
}
