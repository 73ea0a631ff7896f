package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

type execInput struct {
	Argv           []string `json:"argv"`
	Execline       string   `json:"execline"`
	Sh             string   `json:"sh"`
	Env            object   `json:"env"`
	Cwd            string   `json:"cwd"`
	Stdin          string   `json:"stdin"`
	TimeoutSeconds float64  `json:"timeout_seconds"`
	Background     bool     `json:"background"`
	TTY            bool     `json:"tty"`
}

func (s *service) addExecTool(server *mcp.Server) {
	limits := fmt.Sprintf("The time limit. The default and the maximum is %g", s.maxTimeout.Seconds())
	if s.enableJobs {
		limits += fmt.Sprintf(", and for a job %g", s.maxJobTime.Seconds())
	}
	addTool(s, server, &mcp.Tool{Name: "exec", Description: s.description()}, parameters{
		{name: "argv", kind: aList, required: !s.sh && !s.execline, description: "The program and its arguments. No shell is involved: quotes, $, *, | and > mean nothing."},
		{name: "sh", kind: aString, off: !s.sh, flag: "--enable-sh", description: "A POSIX shell script, in place of argv."},
		{name: "execline", kind: aString, off: !s.execline, flag: "--enable-execline", description: "An execline script, in place of argv. For example: pipeline { ls } wc -l"},
		{name: "env", kind: aTable, description: "Variables to add, as names and string values. " + s.describeSettable()},
		{name: "cwd", kind: aString, description: "The working directory: " + s.dir + " (the default), or a folder inside it. It may be relative to that."},
		{name: "stdin", kind: aString, description: "Standard input. The default is empty. The whole call may have 16 MiB."},
		{name: "timeout_seconds", kind: aNumber, description: limits + "."},
		{name: "background", kind: aBool, off: !s.enableJobs, flag: "--enable-jobs", description: "Start a job and return its id at once, for a server, a watcher or a long build. Get its output with job_read."},
		{name: "tty", kind: aBool, off: !s.enableJobs, flag: "--enable-jobs", description: "Start a job on a terminal, for a prompt or a REPL. Type with job_write. It implies background."},
	}, s.exec)
}

func (s *service) exec(ctx context.Context, in *execInput, p *progress) (*output, error) {
	req, err := s.request(in)
	if err != nil {
		return nil, err
	}
	if in.Background || in.TTY {
		return s.startJob(ctx, in, req)
	}
	p.show(func() string { return "waiting for other calls to finish" })
	left, err := s.takeSlot(ctx)
	if err != nil {
		return nil, err
	}
	// The slot is held until the answer is queued. Otherwise answers that are still being encoded could pile up.
	defer context.AfterFunc(ctx, func() { <-s.slots })

	streams := newStreams(s.maxOutput)
	p.show(streams.status)
	// Run gives a child no stream of this process, so it never gets the protocol's.
	req.Timeout, req.Stdout, req.Stderr = timeLimit(in.TimeoutSeconds, left), streams.stdout, streams.stderr
	if in.Stdin != "" {
		req.Stdin = strings.NewReader(in.Stdin)
	}
	result, err := s.wrapper.Run(ctx, req)
	if result == nil {
		return nil, s.advise(err, req)
	}
	out := streams.take(true)
	s.finish(out, result, err)
	if result.TimedOut && req.Timeout == left {
		out.warn(cli.Errorf(s.backgroundHint("split the work into shorter commands"), "this call could last %g s at most", left.Seconds()).Error())
	} else {
		out.warnIfLowered("timeout_seconds", in.TimeoutSeconds, s.maxTimeout, s.backgroundHint("split longer work into shorter commands"))
	}
	s.addCaveats(out)
	return out, nil
}

// takeSlot waits for the call's turn, and returns how long it may then run.
func (s *service) takeSlot(ctx context.Context) (time.Duration, error) {
	arrived := time.Now()
	var tooLate <-chan time.Time
	if s.budget > 0 {
		tooLate = time.After(s.budget - time.Second)
	}
	select {
	case s.slots <- struct{}{}:
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-tooLate:
		return 0, cli.Errorf("call again when they have finished", "nothing started, because %d other calls kept running", s.maxConcurrent)
	}
	left := s.maxTimeout
	if s.budget > 0 {
		left = min(left, s.budget-time.Since(arrived).Truncate(time.Second))
	}
	if err := s.client.Ready(ctx); err != nil {
		<-s.slots
		return 0, err
	}
	return max(left, time.Millisecond), nil
}

func timeLimit(seconds float64, most time.Duration) time.Duration {
	if seconds == 0 {
		return most
	}
	return max(duration(seconds, most), time.Millisecond)
}

// request has what a call and a job have in common.
func (s *service) request(in *execInput) (req wrapper.Request, err error) {
	req = wrapper.Request{Argv: in.Argv, Sh: in.Sh, Execline: in.Execline, TTY: in.TTY, RecordCommand: true}
	if forms := min(len(in.Argv), 1) + min(len(in.Sh), 1) + min(len(in.Execline), 1); forms > 1 {
		return req, cli.Errorf("keep either argv or one script", "there is more than one thing to run")
	}
	req.Env = s.prompts.forRequest(req)
	maps.Copy(req.Env, s.env)
	for name, value := range in.Env {
		switch value.(type) {
		case nil:
		case string, bool, json.Number:
			req.Env[name] = fmt.Sprint(value)
		default:
			return req, cli.Errorf("give it a string", "env: the value of %s is not a string", cli.Word(name))
		}
	}
	req.Dir, err = s.workingDir(in.Cwd)
	return req, err
}
