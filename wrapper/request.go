package wrapper

import (
	"io"
	"os"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
)

// A Request is one launch. It needs exactly one of Argv, Execline and Sh.
type Request struct {
	Argv     []string // a program and its arguments; nothing is interpreted
	Execline string   // a script for the execlineb on the profile's PATH
	Sh       string   // a script for the sh on the profile's PATH

	// Env is the untrusted layer. A name that the profile's settable does not grant refuses the
	// launch. For a variable of your own program, see [Wrapper.With].
	Env map[string]string

	Dir string // empty takes the profile's dir, or else the caller's

	// Standard input is Stdin, or Secret, or the profile's stdin_file or stdin_credential, or
	// else empty. A request with the Secret in its command or Env is refused.
	Stdin  io.Reader
	Secret *Secret

	// A stream with a nil writer is captured. As with os/exec, the child gets an *os.File itself.
	// Any other stream ends with the launch, so a daemon that is left running needs such a file.
	Stdout, Stderr io.Writer
	// OutputLimit bounds each captured stream, in bytes. Zero means 1 MiB.
	OutputLimit int

	// Timeout can only shorten the profile's. Zero leaves that as it is.
	Timeout time.Duration

	Runner Runner // nil is [Local]

	// ScriptArgs are $1, $2 and so on of Sh or Execline. They are never read as part of the script.
	ScriptArgs []string

	// TTY gives the child a terminal of its own, of 24 rows and 80 columns. What it shows is standard
	// output, and standard error too unless Stderr is set. Stdin is typed on it, and so is what
	// [Process.Write] gets. A secret is not: the child reads that from a pipe.
	//
	// Set TERM for a program that draws. Stdin is typed at once, so type a password with Write when its prompt has come.
	// The kernel cuts a typed line at 4,095 bytes, and Ctrl-Z has no effect unless the child is a shell.
	TTY bool

	// SecretFiles are further secrets, which the child reads as the files /dev/fd/3, /dev/fd/4 and
	// so on. There can be 64. They are in memory, and need Linux and a keeper, so Exec and another Runner refuse them.
	SecretFiles []*Secret

	// RecordCommand adds the command, without the secrets in it, to the record of a profile that has one.
	RecordCommand bool
}

// setup adds a request to what all launches of a Wrapper share.
func (w *Wrapper) setup(r Request) launch.Setup {
	s := w.unpack()
	if s.Environ == nil {
		s.Environ = os.Environ()
	}
	s.Request = plan.Request{
		Argv: r.Argv, Execline: r.Execline, Sh: r.Sh, ScriptArgs: r.ScriptArgs,
		Untrusted: r.Env, Dir: r.Dir, Timeout: r.Timeout, Stdin: r.Stdin, TTY: r.TTY,
	}
	if r.Timeout < 0 || r.OutputLimit < 0 {
		s.Fault = fault.New("leave it at zero for the default", "the request's Timeout or OutputLimit is negative")
	}
	s.Secret, s.RecordCommand = r.Secret.unbox(), r.RecordCommand
	for _, secret := range r.SecretFiles {
		s.Files = append(s.Files, secret.unbox())
	}
	return s
}

// A Result is how a launch ended.
type Result struct {
	Exit
	TimedOut bool

	// What was captured. Past the limit, each holds the first half and the last half of it, and
	// the count says how many bytes were cut from between them.
	Stdout, Stderr       []byte
	StdoutCut, StderrCut int64

	// Ended names the programs that the child left running, and that had to be ended. It is
	// "?" for those that the system does not name. The key leftovers changes what becomes of them.
	Ended []string

	// PathWarnings say where the rules for paths have got in the child's way, or will. The Logger gets them too.
	PathWarnings []error

	// Refused has an entry of network for each place that the child was kept from, up to 100 of them.
	// NetworkWarnings say that in words, and what else has failed there. The Logger gets them too.
	Refused         []string
	NetworkWarnings []error

	program, complaint string
	flaw               error
}

// Err is nil if the child exited with status 0 in time, and else an [*ExitError].
func (r *Result) Err() error {
	if !r.TimedOut && r.Signal == 0 && r.ExitCode == 0 {
		return nil
	}
	return &ExitError{Program: r.program, Exit: r.Exit, TimedOut: r.TimedOut, Stderr: r.complaint}
}
