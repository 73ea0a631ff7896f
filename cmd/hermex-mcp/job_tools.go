package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/stdio"
)

const (
	defaultWait = 5 * time.Second
	// longestTyped is the longest line that a terminal passes to a program that reads whole lines.
	longestTyped = 4095
)

// jobTools attend to the jobs that exec has started.
type jobTools struct {
	jobs        *jobs
	client      *stdio.Conn
	warner      warner
	longestWait time.Duration // it does not shrink with a short --max-timeout, since a wait runs nothing
}

func (t *jobTools) addTo(serving context.Context, server *mcp.Server) {
	id := parameter{name: "job", kind: aString, required: true, description: `The id that exec has returned, such as "j1".`}
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	addTool(serving, server, &mcp.Tool{
		Name: "job_read", Annotations: readOnly,
		Description: "Return what a job has written since the last read, and whether it still runs or how it has ended. " +
			"It waits until there is new output. A terminal's output comes as plain text in stdout.",
	}, parameters{
		id,
		{name: "wait_seconds", kind: aNumber, description: fmt.Sprintf("How long to wait at most. The default is %g, or the maximum of %g with until or until_exit.", defaultWait.Seconds(), t.longestWait.Seconds())},
		{name: "until", kind: aString, description: "Go on waiting until the new output holds this text, such as a prompt."},
		{name: "until_exit", kind: aBool, description: "Go on waiting until the job has ended, as for a long build."},
	}, t.readJob)
	addTool(serving, server, &mcp.Tool{
		Name: "job_write", Description: "Write to a job's standard input, or type on its terminal. Get the answer with job_read.",
	}, parameters{
		id,
		{name: "text", kind: aString, description: `What to write. Nothing is added, so end a line with \n. On a terminal, \u0003 is Ctrl-C.`},
		{name: "eof", kind: aBool, description: "End the input after the text. On a terminal that is Ctrl-D."},
	}, t.writeJob)
	addTool(serving, server, &mcp.Tool{
		Name: "job_stop", Annotations: &mcp.ToolAnnotations{IdempotentHint: true},
		Description: "End a job and all that it has started, with TERM and then KILL. Return its last output and how it has ended.",
	}, parameters{id}, t.stopJob)
	addTool(serving, server, &mcp.Tool{
		Name: "job_list", Annotations: readOnly,
		Description: fmt.Sprintf("List the jobs that run, and those that have ended last. At most %d can run at a time.", t.jobs.most),
	}, nil, t.listJobs)
}

type readInput struct {
	Job         string   `json:"job"`
	WaitSeconds *float64 `json:"wait_seconds"`
	Until       string   `json:"until"`
	UntilExit   bool     `json:"until_exit"`
}

func (t *jobTools) readJob(ctx context.Context, in *readInput, p *progress) (*output, error) {
	j, err := t.jobs.find(in.Job)
	if err != nil {
		return nil, err
	}
	wait := defaultWait
	if in.WaitSeconds != nil {
		wait = duration(*in.WaitSeconds, t.longestWait)
	} else if in.Until != "" || in.UntilExit {
		wait = t.longestWait
	}
	p.show(j.streams.status)
	j.await(ctx, wait, in.Until, in.UntilExit)
	seen, _ := j.streams.look(in.Until)
	out, err := t.report(ctx, j)
	if err == nil && in.Until != "" && !seen && *out.Running {
		out.warn("the wait ended before the output held the text in until")
	}
	if err == nil && in.WaitSeconds != nil && *out.Running {
		out.warnIfLowered("wait_seconds", *in.WaitSeconds, t.longestWait, "call job_read again to wait longer")
	}
	return out, err
}

type stopInput struct {
	Job string `json:"job"`
}

func (t *jobTools) stopJob(ctx context.Context, in *stopInput, p *progress) (*output, error) {
	j, err := t.jobs.find(in.Job)
	if err != nil {
		return nil, err
	}
	p.show(func() string { return "stopping" })
	j.stop()
	j.await(ctx, t.longestWait, "", true)
	return t.report(ctx, j)
}

// report takes a job's new output, unless the call has been cancelled and would lose it.
func (t *jobTools) report(ctx context.Context, j *job) (*output, error) {
	headless := j.headless()
	if headless { // most often it has left nothing, and its end is a moment away
		j.await(ctx, 200*time.Millisecond, "", true)
	}
	if err := t.client.Ready(ctx); err != nil {
		return nil, err
	}
	running := !j.over()
	out := j.streams.take(!running)
	out.Job, out.Running, out.Shielded = j.id, &running, t.warner.shielded()
	if running {
		j.warnOfNetwork(out)
	}
	switch {
	case running && headless:
		out.warn("the command has exited, and the job lasts as long as what it has left running (hint: job_stop ends that)")
	case running:
	case j.result == nil:
		return nil, j.err
	default:
		t.warner.finish(out, j.result, j.err)
		j.reported.Store(true)
	}
	return out, nil
}

type writeInput struct {
	Job  string `json:"job"`
	Text string `json:"text"`
	EOF  bool   `json:"eof"`
}

type written struct {
	Job     string `json:"job"`
	Bytes   int    `json:"bytes" jsonschema:"how much text was accepted"`
	Warning string `json:"warning,omitempty"`
}

func (t *jobTools) writeJob(ctx context.Context, in *writeInput, _ *progress) (*written, error) {
	j, err := t.jobs.find(in.Job)
	switch {
	case err != nil:
		return nil, err
	case in.Text == "" && !in.EOF:
		return nil, cli.Errorf(`give text, or "\n" for Enter alone`, "there is nothing to write")
	case j.over():
		return nil, cli.Errorf("job_read shows its last output", "job %s has ended", j.id)
	}
	taken, err := j.input.send(ctx, in.Text, in.EOF)
	out := &written{Job: j.id, Bytes: len(in.Text)}
	switch {
	case err != nil:
		return nil, err
	case !taken:
		out.Warning = "the job has not read all of the text yet, and gets the rest when it does"
	case j.tty && slices.ContainsFunc(strings.Split(in.Text, "\n"), func(line string) bool { return len(line) > longestTyped }):
		out.Warning = fmt.Sprintf("a terminal may cut a line at %d bytes (hint: put long text in a file)", longestTyped)
	}
	return out, nil
}

type listing struct {
	Jobs []listed `json:"jobs"`
}

type listed struct {
	Job     string `json:"job"`
	Command string `json:"command" jsonschema:"its first 100 bytes"`
	TTY     bool   `json:"tty"`
	Running bool   `json:"running"`
	ending
	TimedOut bool  `json:"timed_out"`
	Seconds  int   `json:"seconds" jsonschema:"how long it has run"`
	Unread   int64 `json:"unread" jsonschema:"bytes of output since the last read"`
}

func (t *jobTools) listJobs(context.Context, *struct{}, *progress) (*listing, error) {
	out := &listing{Jobs: []listed{}}
	for _, j := range t.jobs.all() {
		entry, until := listed{Job: j.id, Command: j.command, TTY: j.tty, Running: !j.over(), Unread: j.streams.unread()}, time.Now()
		if !entry.Running {
			if until = j.ended; j.result != nil {
				entry.ending, entry.TimedOut = endingOf(j.result), j.result.TimedOut
			}
		}
		entry.Seconds = int(until.Sub(j.began).Seconds())
		out.Jobs = append(out.Jobs, entry)
	}
	return out, nil
}
