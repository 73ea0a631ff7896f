package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// A job is a command that goes on between calls.
type job struct {
	id      string
	command string
	tty     bool
	began   time.Time
	streams *streams
	input   *input

	process  atomic.Pointer[wrapper.Process] // nil once it has ended, since it holds the request
	done     chan struct{}
	reported atomic.Bool // a result has told of its end

	warned sync.Map // the warnings of its network that a result has had

	// These are read after done.
	result *wrapper.Result
	err    error
	ended  time.Time
}

func launch(serving context.Context, w *wrapper.Wrapper, req wrapper.Request, stdin string, maxOutput int) (*job, error) {
	j := &job{command: summary(req), tty: req.TTY, began: time.Now(), streams: newStreams(maxOutput), done: make(chan struct{})}
	var to io.WriteCloser
	if req.TTY {
		req.Stdout = &screen{to: j.streams.stdout}
	} else {
		read, write, err := os.Pipe()
		if err != nil {
			return nil, cli.Errorf("end a job with job_stop", "cannot make the job's input: %v", err)
		}
		defer read.Close()
		req.Stdin, req.Stdout, req.Stderr, to = read, j.streams.stdout, j.streams.stderr, write
	}
	process, err := w.Start(serving, req)
	if err != nil {
		if to != nil {
			to.Close()
		}
		return nil, err
	}
	if j.process.Store(process); req.TTY {
		to = &keyboard{job: j}
	}
	if j.input = newInput(to); stdin != "" {
		// As in a call, the input then ends. A terminal stays open, since a REPL would take that for its cue to exit.
		j.input.turn <- struct{}{}
		j.input.deliver(stdin, !req.TTY)
	}
	return j, nil
}

// summary is the start of the command, by which a model can tell its jobs apart.
func summary(req wrapper.Request) string {
	const room = 100
	command := strings.Join(req.Argv, " ") + req.Sh + req.Execline
	if len(command) > room {
		return strings.ToValidUTF8(command[:room], "") + "…"
	}
	return command
}

// attend waits for the job's end, and lets go of all but its output.
func (j *job) attend() {
	j.result, j.err = j.process.Load().Wait()
	j.ended = time.Now()
	if !j.tty {
		j.input.to.Close()
	}
	j.process.Store(nil)
	close(j.done)
}

func (j *job) over() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) stop() {
	if process := j.process.Load(); process != nil {
		process.Stop()
	}
}

// warnOfNetwork adds what is new.
func (j *job) warnOfNetwork(out *output) {
	if process := j.process.Load(); process != nil {
		for _, warning := range process.NetworkWarnings() {
			if _, told := j.warned.LoadOrStore(warning.Error(), true); !told {
				out.warn(warning.Error())
			}
		}
	}
}

// headless reports whether the command itself has exited, so that only what it started can still run.
func (j *job) headless() bool {
	process := j.process.Load()
	return process != nil && errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

// await returns when the job has ended, when the limit has passed, or soon after the output holds the text.
func (j *job) await(ctx context.Context, limit time.Duration, text string, toTheEnd bool) {
	// Output comes in bursts, such as an echo and then its answer, and one read should get a whole burst.
	const quiet, longestBurst = 150 * time.Millisecond, time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var settled, enough <-chan time.Time
	for {
		var changed <-chan struct{}
		if !toTheEnd {
			var found bool
			if found, changed = j.streams.look(text); found && enough == nil {
				enough = time.After(longestBurst)
			}
			if enough != nil {
				settled = time.After(quiet)
			}
		}
		select {
		case <-changed:
			time.Sleep(time.Millisecond) // a flood of output must not keep this loop spinning
			continue
		case <-settled:
		case <-enough:
		case <-j.done:
		case <-ctx.Done():
		}
		return
	}
}
