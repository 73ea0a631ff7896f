package wrapper

import (
	"os"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// An input is the file whose content goes on standard input as a secret.
type input struct {
	file   string
	label  string // for messages: a credential's path is a variable's value
	itself bool   // the child gets this file, not a copy in memory
}

func (p *plan) hasSecret() bool {
	return p.req.Secret != nil || p.profile.StdinFile != "" || p.profile.StdinCredential != ""
}

// chooseInput looks at the secret's file, and reads nothing: it may be a pipe.
func (p *plan) chooseInput() (err error) {
	file, credential := p.profile.StdinFile, p.profile.StdinCredential
	fromProfile := file != "" || credential != ""
	switch {
	case !p.hasSecret():
		return nil
	case p.req.Stdin != nil && !p.req.TTY, fromProfile && p.req.Secret != nil:
		return fault.New("keep one of Stdin, Secret and the profile's stdin_file or stdin_credential", "two things claim standard input")
	case !fromProfile:
		if err := p.req.Secret.check(p.Args, p.req.Env); err != nil {
			return err
		}
		return p.checkMemory(false)
	case !p.here():
		return nil
	}
	if p.input.file, err = p.expandHome(file); err != nil {
		return err
	}
	p.input.label = file
	if credential != "" {
		p.input.label = "credential " + credential
		if p.input.file, err = p.credential(credential); err != nil {
			return err
		}
	}
	info, err := os.Stat(p.input.file)
	if err == nil {
		err = readable(p.input.file, info)
	}
	switch {
	case err != nil:
		return unreadableSecret(p.input.label)(err)
	case info.Mode().IsRegular() && info.Size() > maxSecretSize:
		return secretTooLarge()
	}
	return p.checkMemory(info.Mode().IsRegular() && !strings.HasPrefix(p.input.file, "/proc/"))
}

// checkMemory falls back on the secret's own file where Exec may not make one in memory.
func (p *plan) checkMemory(canReopen bool) error {
	if p.purpose != toExec || memoryFileAllowed() {
		return nil
	}
	if p.input.itself = canReopen; !canReopen {
		return fault.New("allow it in the unit's SystemCallFilter=, or give the secret in a regular file",
			"cannot put the secret on standard input: a system call filter forbids memfd_create")
	}
	return nil
}
