// Package supervise runs a child to its end and leaves nothing of its tree behind.
package supervise

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/child"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Job is one supervised launch.
type Job struct {
	child.Spec
	Stdin          io.Reader // nil is the null device, for all three
	Stdout, Stderr io.Writer
	KillAfter      time.Duration // from TERM to KILL

	// Signals, from [Catch], makes this process stand in for the child: they share a process
	// group, and what arrives is passed on. With nil the child has a session of its own.
	Signals *Signals

	// OwnCgroup says that Prepare moves the child, so a service manager's signals no longer reach it.
	OwnCgroup bool

	// Prepare runs when the child's pid is known and before the program starts. It may change
	// Env. inTree tells whether a process belongs to this launch. It needs a keeper.
	Prepare func(pid int, inTree func(pid int) bool) error
}

// An Exit is how the child ended.
type Exit struct {
	Code        int // -1 if a signal killed it
	Signal      syscall.Signal
	Interrupted bool // the context ended first
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Code: -1, Signal: status.Signal()}
	}
	return Exit{Code: status.ExitStatus()}
}

// A feeder copies a reader to the child's standard input. os/exec would wait for a Read that
// never returns, long after the child is gone.
type feeder struct {
	pipe *os.File
	mu   sync.Mutex
	err  error
}

// feed returns the file for the child. Unless it is r itself, the caller closes it once the child has it.
func feed(r io.Reader) (*os.File, *feeder, error) {
	if f, ok := r.(*os.File); ok || r == nil {
		return f, nil, nil
	}
	read, write, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	f := &feeder{pipe: write}
	go f.copy(r)
	return read, f, nil
}

func (f *feeder) copy(r io.Reader) {
	buffer := make([]byte, 32<<10)
	defer clear(buffer) // it may have held a secret
	defer f.pipe.Close()
	for {
		n, err := r.Read(buffer)
		if _, err := f.pipe.Write(buffer[:n]); err != nil {
			return // a child need not read its input
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				f.mu.Lock()
				f.err = err
				f.mu.Unlock()
			}
			return
		}
	}
}

// stop reports a reader's failure, which the child took for the end of its input.
func (f *feeder) stop() error {
	if f == nil {
		return nil
	}
	f.pipe.Close()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		return fault.New("the child saw only the part before it", "cannot read the child's input: %v", f.err)
	}
	return nil
}
