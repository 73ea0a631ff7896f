package windowstest

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type answer struct {
	ExitCode *int `json:"exit_code"`
	TimedOut bool `json:"timed_out"`
	Stdout   string
	Signal   string
	Job      string
	refusal  string
}

// serve starts hermex-mcp, and returns a call of its tool.
func serve(t *testing.T, dir string) func(arguments map[string]any) answer {
	call := serveTools(t, "--dir", dir)
	return func(arguments map[string]any) answer { return call("exec", arguments) }
}

func serveTools(t *testing.T, flags ...string) func(tool string, arguments map[string]any) answer {
	cmd := exec.Command(programs+`\hermex-mcp.exe`, flags...)
	cmd.Env = environ(slices.Concat(forCode, forNobody)...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(t, err)
	t.Cleanup(func() { must(t, session.Close()) })
	return func(tool string, arguments map[string]any) (a answer) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		switch {
		case err != nil:
			a.refusal = err.Error()
		case result.IsError:
			a.refusal = result.Content[0].(*mcp.TextContent).Text
		default:
			encoded, _ := json.Marshal(result.StructuredContent)
			if err := json.Unmarshal(encoded, &a); err != nil {
				t.Error(err)
			}
		}
		return a
	}
}

func TestAnMCPCall(t *testing.T) {
	dir := t.TempDir()
	script := write(t, dir+`\sub\tool.cmd`, passOn)
	call := serve(t, dir)
	a := call(map[string]any{"argv": []string{"probe", "report", `a "b"`}, "cwd": "sub", "env": map[string]any{"Greeting": "hello"}})
	r := outcome{stdout: a.Stdout, stderr: a.refusal}.report(t)
	if !slices.Equal(r.Args, []string{`a "b"`}) || !strings.EqualFold(r.Dir, dir+`\sub`) || a.ExitCode == nil || *a.ExitCode != 0 {
		t.Errorf("arguments %q in %s", r.Args, r.Dir)
	}
	expectEnvironment(t, r.Env, slices.Concat(always("TEMP="+tools, "Greeting=hello", "HERMEX_EXEC_TIMEOUT=*"), forCode, agentContext)...)

	for _, cwd := range []string{"..", `sub\..\..`, systemRoot} {
		if a := call(map[string]any{"argv": []string{"probe", "exit", "0"}, "cwd": cwd}); !strings.Contains(a.refusal, "cwd is not a folder inside") {
			t.Errorf("cwd %s: %+v", cwd, a)
		}
	}
	if a := call(map[string]any{"argv": []string{script, "a&cd"}}); !strings.Contains(a.refusal, "is not plain text to cmd.exe") {
		t.Errorf("a batch file was not refused: %q", a.refusal)
	}
}

func TestAnMCPTimeOutEndsTheTree(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	call, answered := serve(t, dir), make(chan answer, 1)
	go func() { answered <- call(map[string]any{"argv": []string{"probe", "tree", dir}, "timeout_seconds": 8}) }()
	orphan := await(t, dir+`\orphan`)
	var a answer
	within(t, "the answer", func() { a = <-answered })
	if a != (answer{TimedOut: true, Signal: "SIGKILL"}) {
		t.Errorf("%+v", a)
	}
	orphan.expectGone(t)
}

func TestAnMCPJob(t *testing.T) {
	dir := t.TempDir()
	call := serveTools(t, "--dir", dir, "--enable-jobs")
	job := call("exec", map[string]any{"argv": []string{"probe", "cat"}, "background": true}).Job
	call("job_write", map[string]any{"job": job, "text": "typed", "eof": true})
	if a := call("job_read", map[string]any{"job": job, "until_exit": true}); a.Stdout != "typed" || a.ExitCode == nil || *a.ExitCode != 0 {
		t.Errorf("%+v", a)
	}
	job = call("exec", map[string]any{"argv": []string{"probe", "tree", dir}, "background": true}).Job
	orphan := await(t, dir+`\orphan`)
	if a := call("job_stop", map[string]any{"job": job}); a.Signal != "SIGKILL" {
		t.Errorf("%+v", a)
	}
	orphan.expectGone(t)
	if a := call("exec", map[string]any{"argv": []string{"probe", "cat"}, "tty": true}); !strings.Contains(a.refusal, "terminal") {
		t.Errorf("a terminal was not refused: %+v", a)
	}
}

func TestAnMCPServerIsAdopted(t *testing.T) {
	const before = `{"mcpServers": {"s": {"command": "probe", "args": ["report"], "env": {"Own_Token": "own-canary", "Mode": "plain"}}}}`
	home := t.TempDir()
	file := write(t, home+`\mcp.json`, before)
	adopt := func(flags ...string) outcome {
		cmd := exec.Command(programs+`\hermex-mcp.exe`, append([]string{"adopt", file}, flags...)...)
		cmd.Env = environ("USERPROFILE=" + home)
		return run(t, cmd)
	}
	adopt("--write").expect(t, 125, "--unsealed")
	adopt("--write", "--unsealed").expect(t, 0, "")

	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
			Env     map[string]string
		}
	}
	text, err := os.ReadFile(file)
	must(t, cmp.Or(err, json.Unmarshal(text, &config)))
	server := config.MCPServers["s"]
	cmd := exec.Command(server.Command, server.Args...)
	cmd.Env = environ()
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	own := always("TEMP="+tools, "Own_Token=own-canary", "Mode=plain", "HERMEX_HOME=*", "HERMEX_CONFIG=*")
	context := []string{"HERMEX_AGENT_WORKSPACE=*", "HERMEX_EXE=*", "HERMEX_EXEC_TIME=*", "HERMEX_SERVICE_NAME=s"}
	expectEnvironment(t, run(t, cmd).report(t).Env, slices.Concat(own, context)...)

	adopt("--undo").expect(t, 0, "")
	if now, _ := os.ReadFile(file); string(now) != before || strings.Contains(string(text), "canary") {
		t.Errorf("adopted: %s\nrestored: %s", text, now)
	}
}
