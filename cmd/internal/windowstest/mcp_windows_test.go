package windowstest

import (
	"encoding/json"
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
	refusal  string
}

// serve starts hermex-mcp, and returns a call of its tool.
func serve(t *testing.T, dir string) func(arguments map[string]any) answer {
	cmd := exec.Command(programs+`\hermex-mcp.exe`, "--dir", dir)
	cmd.Env = environ(slices.Concat(forCode, forNobody)...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(t, err)
	t.Cleanup(func() { must(t, session.Close()) })
	return func(arguments map[string]any) (a answer) {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "exec", Arguments: arguments})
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
