package main

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// inputPatience is how long a call waits for a job to take its input.
const inputPatience = 2 * time.Second

// An input feeds a job. A job need not read, so writes go on in the background, one at a time.
type input struct {
	to   io.WriteCloser
	turn chan struct{} // full while a write is under way
}

func newInput(to io.WriteCloser) *input { return &input{to: to, turn: make(chan struct{}, 1)} }

// send reports whether the job has taken all of the text by now. The rest follows when it reads on.
func (in *input) send(ctx context.Context, text string, end bool) (taken bool, err error) {
	select {
	case in.turn <- struct{}{}:
	case <-ctx.Done():
		return false, ctx.Err()
	case <-time.After(inputPatience):
		return false, cli.Errorf("see what it is doing with job_read, or end it with job_stop", "nothing was written, because the job has not read its earlier input")
	}
	select {
	case err := <-in.deliver(text, end):
		if err != nil {
			return false, cli.Errorf("job_read shows its last output", "the job's input is closed")
		}
		return true, nil
	case <-ctx.Done():
	case <-time.After(inputPatience):
	}
	return false, nil
}

// deliver is for the caller who has the turn.
func (in *input) deliver(text string, end bool) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := io.WriteString(in.to, text)
		if end && err == nil {
			err = in.to.Close()
		}
		<-in.turn
		done <- err
	}()
	return done
}

// A keyboard types on a job's terminal. Closing it types Ctrl-D.
type keyboard struct {
	job     *job
	midLine bool
}

// enter is what the Enter key sends. A program that reads single keys waits for that, and the terminal gives any other a newline.
var enter = strings.NewReplacer("\r\n", "\r", "\n", "\r")

func (k *keyboard) Write(p []byte) (int, error) {
	process := k.job.process.Load()
	if process == nil {
		return 0, os.ErrProcessDone
	}
	keys := enter.Replace(string(p))
	if keys != "" {
		k.midLine = keys[len(keys)-1] >= ' '
	}
	_, err := process.Write([]byte(keys))
	return len(p), err
}

func (k *keyboard) Close() error {
	keys := "\x04"
	if k.midLine {
		keys += keys // the first one only hands over the line
	}
	_, err := io.WriteString(k, keys)
	return err
}
