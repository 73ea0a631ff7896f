package wrapper

import (
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"syscall"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
)

// A Process is a child that [Wrapper.Start] has started. It is safe for concurrent use. It cleans
// up after itself when the child's tree is gone, whether or not Wait is called.
type Process struct {
	process *launch.Process
	program string

	once   sync.Once
	result *Result
}

// Wait returns when the child's tree is gone and its output is written. Each call returns the same.
// As with os/exec, it waits for the request's writers, even after a time-out.
//
// A status other than 0, a time-out and Stop are not errors: see [Result.Err]. If Start's context
// ends first, the error is its own. The Result is nil if nothing started, and else holds the output so far.
func (p *Process) Wait() (*Result, error) {
	r, err := p.process.Wait()
	p.once.Do(func() {
		if r != nil {
			p.result = &Result{
				Exit(r.Exit), r.TimedOut, r.Stdout, r.Stderr, r.StdoutCut, r.StderrCut, r.Ended,
				asErrors(r.PathWarnings), r.Refused, asErrors(r.NetworkWarnings), p.program, r.Complaint, r.Flaw,
			}
		}
	})
	return p.result, err
}

func asErrors(warnings fault.Warnings) (list []error) {
	for _, warning := range warnings {
		list = append(list, fault.Public(warning))
	}
	return list
}

// NetworkWarnings returns those of the Result as they stand now, for a child that runs for long.
func (p *Process) NetworkWarnings() []error {
	_, warnings := p.process.NetworkReport()
	return asErrors(warnings)
}

// Done is closed when Wait would return at once.
func (p *Process) Done() <-chan struct{} { return p.process.Done() }

// Format prints the program's name under every verb, since a Process holds values.
func (p *Process) Format(f fmt.State, _ rune) { fmt.Fprint(f, "process ", p.program) }

// Stop sends the whole tree TERM, and KILL after kill_after. It does not wait, and does nothing the second time.
// With a terminal, a process that ignores TERM also gets HUP, and once more if it outlives the first.
func (p *Process) Stop() { p.process.Stop() }

// Signal sends a signal to the child alone, so start a script's last command with exec.
// After the child's exit it returns os.ErrProcessDone.
func (p *Process) Signal(signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok || number < 0 || number > 64 {
		return fault.Public(fault.New("give a syscall.Signal", "%v is no signal of this system", signal))
	}
	return fault.Public(p.process.Signal(number))
}

// Pid returns the child's process id, or 0 if it is another Runner's.
func (p *Process) Pid() int { return p.process.Pid() }

// Stdout returns the one reader of the captured standard output. A Read returns what is new, waits
// if there is nothing, and gives io.EOF after the end. The child never waits for it: see
// [ErrOutputCut]. For output that must arrive whole, set Request.Stdout.
func (p *Process) Stdout() io.Reader { return struct{ io.Reader }{p.process.Stdout} }

// Stderr is as [Process.Stdout].
func (p *Process) Stderr() io.Reader { return struct{ io.Reader }{p.process.Stderr} }

// Write types on the child's terminal. "\x03" is Ctrl-C, and "\x04" the end of input.
func (p *Process) Write(keys []byte) (n int, err error) {
	n, err = p.process.Type(keys)
	return n, fault.Public(err)
}

// Resize changes the size of the child's terminal.
func (p *Process) Resize(rows, columns int) error {
	if min(rows, columns) < 1 || max(rows, columns) > math.MaxUint16 {
		return fault.Public(fault.New("give two positive numbers", "a terminal cannot have %d rows and %d columns", rows, columns))
	}
	return fault.Public(p.process.Resize(uint16(rows), uint16(columns)))
}
