package main

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper"
)

// builtIns are the shell's own commands that a model tends to put in argv.
var builtIns = []string{".", "alias", "cd", "command", "exec", "exit", "export", "set", "source", "type", "ulimit", "umask", "unset"}

// advise gives a refusal a hint that a model can follow. The library's own hints speak of flags and manifests.
func advise(err error, req wrapper.Request, offersSh bool) error {
	var refusal *wrapper.Error
	if !errors.As(err, &refusal) {
		return err
	}
	advised := *refusal
	const notFound = 127
	switch {
	case refusal.Status == notFound && len(req.Argv) > 0:
		advised.Hint = adviseOnProgram(req.Argv[0], offersSh)
	case refusal.Status == notFound:
		advised.Hint = "use argv, or ask the operator to put the interpreter on the profile's PATH"
	case !refusal.OfRequest:
		advised.Hint = "no call can change this, so tell the operator: " + refusal.Hint
	}
	return &advised
}

func adviseOnProgram(program string, offersSh bool) string {
	script := ""
	if offersSh {
		script = ", or give a shell command as sh"
	}
	first, _, spaced := strings.Cut(strings.TrimSpace(program), " ")
	switch {
	case strings.Contains(first, "="):
		return "put variables in env, and start argv with the program"
	case spaced:
		return `give each word as an element of its own, as in ["echo", "hi"]` + script
	case slices.Contains(builtIns, program):
		return "that is a command of the shell: use cwd for a folder and env for a variable" + script
	case filepath.Base(program) != program:
		return "check the path, which is relative to cwd"
	}
	return "check the spelling, or give the program's path; a call cannot change PATH"
}
