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

// An execTool runs a command to its end, or starts it as a job.
type execTool struct {
	*config
	wrapper   *wrapper.Wrapper
	workspace workspace
	env       map[string]string
	prompts   prompts
	slots     slots
	jobs      *jobs
	warner    warner
}

func (t *execTool) addTo(serving context.Context, server *mcp.Server, description, settable string) {
	limits := fmt.Sprintf("The time limit. The default and the maximum is %g", t.maxTimeout.Seconds())
	if t.enableJobs {
		limits += fmt.Sprintf(", and for a job %g", t.maxJobTime.Seconds())
	}
	addTool(serving, server, &mcp.Tool{Name: "exec", Description: description}, parameters{
		{name: "argv", kind: aList, required: !t.sh && !t.execline, description: "The program and its arguments. No shell is involved: quotes, $, *, | and > mean nothing."},
		{name: "sh", kind: aString, off: !t.sh, flag: "--enable-sh", description: "A POSIX shell script, in place of argv."},
		{name: "execline", kind: aString, off: !t.execline, flag: "--enable-execline", description: "An execline script, in place of argv. For example: pipeline { ls } wc -l"},
		{name: "env", kind: aTable, description: "Variables to add, as names and string values. " + settable},
		{name: "cwd", kind: aString, description: "The working directory: " + t.workspace.dir + " (the default), or a folder inside it. It may be relative to that."},
		{name: "stdin", kind: aString, description: "Standard input. The default is empty. The whole call may have 16 MiB."},
		{name: "timeout_seconds", kind: aNumber, description: limits + "."},
		{name: "background", kind: aBool, off: !t.enableJobs, flag: "--enable-jobs", description: "Start a job and return its id at once, for a server, a watcher or a long build. Get its output with job_read."},
		{name: "tty", kind: aBool, off: !t.enableJobs, flag: "--enable-jobs", description: "Start a job on a terminal, for a prompt or a REPL. Type with job_write. It implies background."},
	}, t.exec)
}

func (t *execTool) exec(ctx context.Context, in *execInput, p *progress) (*output, error) {
	req, err := t.request(in)
	if err != nil {
		return nil, err
	}
	if in.Background || in.TTY {
		return t.startJob(ctx, in, req)
	}
	p.show(func() string { return "waiting for other calls to finish" })
	left, err := t.slots.take(ctx)
	if err != nil {
		return nil, err
	}
	// The slot is held until the answer is queued. Otherwise answers that are still being encoded could pile up.
	defer context.AfterFunc(ctx, t.slots.release)

	streams := newStreams(t.maxOutput)
	p.show(streams.status)
	// Run gives a child no stream of this process, so it never gets the protocol's.
	req.Timeout, req.Stdout, req.Stderr = timeLimit(in.TimeoutSeconds, left), streams.stdout, streams.stderr
	if in.Stdin != "" {
		req.Stdin = strings.NewReader(in.Stdin)
	}
	result, err := t.wrapper.Run(ctx, req)
	if result == nil {
		return nil, advise(err, req, t.sh)
	}
	out := streams.take(true)
	t.warner.finish(out, result, err)
	if result.TimedOut && req.Timeout == left {
		out.warn(cli.Errorf(t.warner.backgroundHint("split the work into shorter commands"), "this call could last %g s at most", left.Seconds()).Error())
	} else {
		out.warnIfLowered("timeout_seconds", in.TimeoutSeconds, t.maxTimeout, t.warner.backgroundHint("split longer work into shorter commands"))
	}
	t.warner.addCaveats(out)
	return out, nil
}

func (t *execTool) startJob(ctx context.Context, in *execInput, req wrapper.Request) (*output, error) {
	req.Timeout = timeLimit(in.TimeoutSeconds, t.maxJobTime)
	j, err := t.jobs.add(req, in.Stdin)
	if err != nil {
		return nil, advise(err, req, t.sh)
	}
	if err := ctx.Err(); err != nil { // nobody will learn its id
		j.stop()
		return nil, err
	}
	running := true
	out := &output{Job: j.id, Running: &running, Shielded: t.warner.shielded()}
	out.warnIfLowered("timeout_seconds", in.TimeoutSeconds, t.maxJobTime, "only the operator can raise it")
	t.warner.addCaveats(out)
	return out, nil
}

func timeLimit(seconds float64, most time.Duration) time.Duration {
	if seconds == 0 {
		return most
	}
	return max(duration(seconds, most), time.Millisecond)
}

// request has what a call and a job have in common.
func (t *execTool) request(in *execInput) (req wrapper.Request, err error) {
	req = wrapper.Request{Argv: in.Argv, Sh: in.Sh, Execline: in.Execline, TTY: in.TTY, RecordCommand: true}
	if forms := min(len(in.Argv), 1) + min(len(in.Sh), 1) + min(len(in.Execline), 1); forms > 1 {
		return req, cli.Errorf("keep either argv or one script", "there is more than one thing to run")
	}
	req.Env = t.prompts.forRequest(req)
	maps.Copy(req.Env, t.env)
	for name, value := range in.Env {
		switch value.(type) {
		case nil:
		case string, bool, json.Number:
			req.Env[name] = fmt.Sprint(value)
		default:
			return req, cli.Errorf("give it a string", "env: the value of %s is not a string", cli.Word(name))
		}
	}
	req.Dir, err = t.workspace.workingDir(in.Cwd)
	return req, err
}
