package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// The server has cleared its environment by the first call, and still knows the caller's proxy and CA.
func TestHermexMCPAndItsJobs(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	api := serve(t, guarded(welcome))
	s := newSite(t, "FROM="+token, "HTTPS_PROXY="+withLogin(servePlain(t, callersProxy(api)).URL))
	cmd := s.command("hermex-mcp", "--enable-sh", "--enable-jobs", "--redact", "--secret", "TOKEN=env:FROM", "--secret-hosts", "TOKEN=api.forge.test")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	s.must(err)
	defer session.Close()
	call := func(tool string, arguments keys) map[string]any {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		s.must(err)
		if text := fmt.Sprint(result.Content[0]); result.IsError || strings.Contains(text, marker) {
			t.Fatalf("%s: %s", tool, text)
		}
		return result.StructuredContent.(map[string]any)
	}
	tools, err := session.ListTools(t.Context(), nil)
	s.must(err)
	if text := tools.Tools[0].Description; !strings.Contains(text, "TOKEN (a stand-in that works in HTTPS headers to api.forge.test)") ||
		!strings.Contains(text, "new in each call") || !strings.Contains(text, "PATH") || strings.Contains(text, "CA_BUNDLE") {
		t.Errorf("the model is told: %s", text)
	}

	const ask = `echo "$TOKEN"; curl -sS -H "Authorization: Bearer $TOKEN" https://api.forge.test`
	job := call("exec", keys{"sh": "read go; " + ask + "; read end", "tty": true})["job"]
	if out := call("exec", keys{"sh": ask})["stdout"].(string); !strings.HasPrefix(out, "ghp_") || !strings.HasSuffix(out, "\nwelcome\n") {
		t.Errorf("a call: %q", out)
	}
	// The job's proxy has outlived the call that started it, and that of another call.
	proxy, output := proxyOf(t, cmd.Process.Pid), fmt.Sprint(call("job_write", keys{"job": job, "text": "\n"}))
	testkit.Eventually(t, "the job's request", func() bool {
		output += fmt.Sprint(call("job_read", keys{"job": job, "wait_seconds": 0}))
		return strings.Contains(output, "welcome")
	})
	call("job_stop", keys{"job": job})
	testkit.Eventually(t, "the end of the job's proxy", func() bool { return testkit.State(proxy) == "" && s.tempIsEmpty() })
}
