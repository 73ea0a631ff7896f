package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

type tool struct {
	*config
	wrapper *wrapper.Wrapper
	profile *manifest.Profile
	dir     string            // absolute, with links resolved
	env     map[string]string // from --untrusted
	serving context.Context   // the SDK waits for calls when it shuts down, and does not cancel them
	slots   chan struct{}
}

type input struct {
	Argv           []string       `json:"argv"`
	Execline       string         `json:"execline"`
	Sh             string         `json:"sh"`
	Env            map[string]any `json:"env"`
	Cwd            string         `json:"cwd"`
	Stdin          string         `json:"stdin"`
	TimeoutSeconds float64        `json:"timeout_seconds"`
}

type output struct {
	ExitCode *int   `json:"exit_code,omitempty" jsonschema:"absent if a signal killed the command"`
	Signal   string `json:"signal,omitempty" jsonschema:"the signal that killed the command, such as SIGTERM"`
	Stdout   string `json:"stdout" jsonschema:"bytes that are not UTF-8 appear as U+FFFD"`
	Stderr   string `json:"stderr"`
	TimedOut bool   `json:"timed_out"`
	Cut      bool   `json:"cut" jsonschema:"the middle of stdout or stderr was left out, at a marked place"`
	Shielded bool   `json:"shielded" jsonschema:"the command could not read other processes"`
	Warning  string `json:"warning,omitempty" jsonschema:"what went wrong after the command had started"`
}

func (t *tool) call(ctx context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, *output, error) {
	req, err := t.request(&in)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.serving, cancel)()
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}

	result, err := t.wrapper.Run(ctx, req)
	if result == nil {
		return nil, nil, err
	}
	out := &output{
		Stdout: t.text(result.Stdout, result.StdoutCut), Stderr: t.text(result.Stderr, result.StderrCut),
		TimedOut: result.TimedOut, Cut: result.StdoutCut+result.StderrCut > 0, Shielded: result.Shielded,
	}
	if result.Signal != 0 {
		out.Signal = result.SignalName()
	} else {
		out.ExitCode = &result.ExitCode
	}
	if err != nil {
		out.Warning = err.Error()
	} else if len(result.Ended) > 0 {
		out.Warning = fmt.Sprintf("ended what the command left running: %q (hint: wait for it inside the command)", result.Ended)
	}
	return nil, out, nil
}

func (t *tool) request(in *input) (req wrapper.Request, err error) {
	// Run gives a child no stream of this process, so it never gets the protocol's.
	req = wrapper.Request{Argv: in.Argv, Env: maps.Clone(t.env), Timeout: t.maxTimeout, OutputLimit: t.maxOutput}
	if in.Stdin != "" {
		req.Stdin = strings.NewReader(in.Stdin)
	}
	if in.Sh != "" && !t.sh || in.Execline != "" && !t.execline {
		return req, cli.Errorf("use argv", "the operator has not switched that kind of script on")
	}
	req.Sh, req.Execline = in.Sh, in.Execline

	switch seconds := in.TimeoutSeconds; {
	case seconds < 0:
		return req, cli.Errorf("leave it out for the default", "timeout_seconds is negative")
	case seconds > 0 && seconds < t.maxTimeout.Seconds():
		req.Timeout = max(time.Duration(seconds*float64(time.Second)), time.Millisecond)
	}
	for name, value := range in.Env {
		switch v := value.(type) {
		case string:
			req.Env[name] = v
		case bool:
			req.Env[name] = strconv.FormatBool(v)
		case float64:
			req.Env[name] = strconv.FormatFloat(v, 'f', -1, 64)
		default:
			return req, cli.Errorf("give it a string", "env: the value of %s is not a string", cli.Word(name))
		}
	}
	req.Dir, err = t.workingDir(in.Cwd)
	return req, err
}

// workingDir gives one answer for what is missing and what is outside, so it tells nothing about the rest of the disk.
func (t *tool) workingDir(cwd string) (string, error) {
	if !filepath.IsAbs(cwd) {
		cwd = t.dir + string(filepath.Separator) + cwd
	}
	if dir, err := realFolder(cwd); err == nil {
		if below, err := filepath.Rel(t.dir, dir); err == nil && filepath.IsLocal(below) {
			return dir, nil
		}
	}
	return "", cli.Errorf("leave cwd out, or name an existing folder there; links are resolved", "cwd is not a folder inside %s", t.dir)
}

func (t *tool) text(kept []byte, cut int64) string {
	text := string(kept)
	if cut > 0 {
		middle := t.maxOutput / 2
		text = fmt.Sprintf("%s\n[%d bytes cut]\n%s", kept[:middle], cut, kept[middle:])
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
