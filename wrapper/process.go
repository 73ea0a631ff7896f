package wrapper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/capture"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// A Process is a child that [Wrapper.Start] has started. It is safe for concurrent use. It cleans
// up after itself when the child's tree is gone, whether or not Wait is called.
type Process struct {
	plan      *plan
	held      *holdings
	began     time.Time
	ctx       context.Context
	cancel    context.CancelCauseFunc
	stopTimer func()

	stdout, stderr *capture.Buffer

	typed io.Writer // what a fake has for a terminal; it is set before started

	// Local sets these two.
	child atomic.Pointer[supervise.Child]
	ended atomic.Pointer[supervise.Exit]

	startOnce     sync.Once
	started, done chan struct{}
	result        *Result // these two are read after done
	err           error
}

func (p *Process) markStarted() { p.startOnce.Do(func() { close(p.started) }) }

// Wait returns when the child's tree is gone and its output is written. Each call returns the same.
//
// A status other than 0, a time-out and Stop are not errors: see [Result.Err]. If Start's context
// ends first, the error is its own. The Result is nil if nothing started, and else holds the output so far.
func (p *Process) Wait() (*Result, error) {
	<-p.done
	return p.result, p.err
}

// Done is closed when Wait would return at once.
func (p *Process) Done() <-chan struct{} { return p.done }

// Format prints the program's name under every verb, since a Process holds values.
func (p *Process) Format(f fmt.State, _ rune) { fmt.Fprint(f, "process ", p.plan.programName()) }

// Stop sends the whole tree TERM, and KILL after kill_after. It does not wait, and does nothing the second time.
func (p *Process) Stop() { p.cancel(errStopped) }

// Signal sends a signal to the child alone, so start a script's last command with exec.
// After the child's exit it returns os.ErrProcessDone.
func (p *Process) Signal(signal os.Signal) error {
	number, ok := signal.(syscall.Signal)
	if !ok || number < 0 || number > 64 {
		return fault.Public(fault.New("give a syscall.Signal", "%v is no signal of this system", signal))
	}
	select {
	case <-p.done:
		return os.ErrProcessDone
	default:
	}
	if child := p.child.Load(); child != nil {
		return child.Signal(number)
	}
	if p.plan.fake != nil {
		return nil
	}
	return fault.Public(fault.New("use Stop", "the child is another Runner's, so no signal can reach it").Because(errors.ErrUnsupported))
}

// Pid returns the child's process id, or 0 if it is another Runner's.
func (p *Process) Pid() int {
	if child := p.child.Load(); child != nil {
		return child.Pid
	}
	return 0
}

// Stdout returns the one reader of the captured standard output. A Read returns what is new, waits
// if there is nothing, and gives io.EOF after the end. The child never waits for it: see
// [ErrOutputCut]. For output that must arrive whole, set Request.Stdout.
func (p *Process) Stdout() io.Reader { return struct{ io.Reader }{p.stdout} }

// Stderr is as [Process.Stdout].
func (p *Process) Stderr() io.Reader { return struct{ io.Reader }{p.stderr} }

// Write types on the child's terminal. "\x03" is Ctrl-C, and "\x04" the end of input.
func (p *Process) Write(keys []byte) (n int, err error) {
	if p.typed != nil && p.plan.req.TTY {
		return p.typed.Write(keys)
	}
	err = p.onTerminal(func(terminal *os.File) (err error) {
		n, err = terminal.Write(keys)
		return err
	})
	if err == nil {
		n = len(keys)
	}
	return n, err
}

// Resize changes the size of the child's terminal.
func (p *Process) Resize(rows, columns int) error {
	if min(rows, columns) < 1 || max(rows, columns) > math.MaxUint16 {
		return fault.Public(fault.New("give two positive numbers", "a terminal cannot have %d rows and %d columns", rows, columns))
	}
	return p.onTerminal(func(terminal *os.File) error { return supervise.Resize(terminal, uint16(rows), uint16(columns)) })
}

func (p *Process) onTerminal(use func(*os.File) error) error {
	child := p.child.Load()
	switch {
	case !p.plan.req.TTY:
		return fault.Public(fault.New("set Request.TTY, or write to a pipe in Request.Stdin", "the child has no terminal"))
	case p.plan.fake != nil:
		return nil
	case child == nil || use(child.Terminal) != nil: // it fails only once it is closed
		return os.ErrProcessDone
	}
	return nil
}
