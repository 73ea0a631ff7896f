package plan

import (
	"io"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// An Input is all that a launch is asked to be.
type Input struct {
	source.Set
	Request
	Way Way

	Proxy   string // hermex-proxy's path; "" has it looked for
	Session hold.Session
	Logged  bool // a log wants to know what is dropped
	Explain bool // someone wants every decision, and every failure that can be foreseen

	rehearsal bool // a launch follows, so only what is sure to fail counts
}

// A Request has the fields of wrapper.Request that bear on the plan.
type Request struct {
	Argv, ScriptArgs []string
	Execline, Sh     string
	Bare             bool // there is no command, and none is asked for

	Untrusted map[string]string
	Dir       string
	Timeout   time.Duration
	Fault     error     // what is wrong with the fields that only the launch uses, or nil
	Stdin     io.Reader // it is only looked at
	TTY       bool

	// For an exec.Cmd.
	Program string // what to look up, if it is not Argv[0]
	LateDir bool   // Dir may still change, or is left to os/exec to check
}

// A Way is what a plan has to know of how it will be carried out. Package launch has one for each way to launch.
type Way struct {
	// Refusal is why this way cannot serve the profile or the request, or nil.
	Refusal error
	// Vet, if it is not nil, may refuse the finished plan.
	Vet func(*Plan) error

	// With Here, the child starts now and on this machine, so what the machine lacks refuses it.
	// With Stored, a wrapper starts it later, for a caller who is not known yet. A fake has neither.
	Here, Stored bool
	// Remote says that another Runner takes the launch, and may have a program that this machine lacks.
	Remote bool
	// InPlace says that this process becomes the child.
	InPlace bool

	// NoShield is why this way cannot raise the shield, or "".
	NoShield string

	// Streams are the standard descriptors of this process that the child has too.
	Streams []int
	// Journal says that the last of those is systemd's journal. It is set only for a launch with a network.
	Journal bool
	// NoDescriptors, if it is not nil, says that this way cannot hand on any others, and words the refusal.
	NoDescriptors func(demand string) error
	// Guess, if it is not nil, judges an inherited descriptor that no rule and no variable names.
	Guess func(fd int, inArguments, shielded bool, warnings *fault.Warnings) Descriptor

	// Argv0 is the name to give the program, or "". Wrapper is the file whose own command this is, or "".
	Argv0, Wrapper string
}
