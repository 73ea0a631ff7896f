package lab

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

const token = "ghp_canary4Qx7Lm2Vt9Zr5Kd8Hs3Nb6Wc1Yf0Pg"

// guarded lets only the real token in.
func guarded(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") == "Bearer "+token {
		welcome(w, r)
	} else {
		fmt.Fprintln(w, "who are you?")
	}
}

func TestAStandInWorksForAClientThatKnowsNoProxy(t *testing.T) {
	forBoth(t, func(t *testing.T, s *site) {
		s.environ = append(s.environ, "FROM="+token)
		api, other := newHost(t, "api").serve(443, guarded).serve(80, guarded), newHost(t, "other").serve(443, guarded)
		hostAt(t, "inward."+api.domain(), "10.9.4.1")
		const ask = get + `ask() { get --noproxy '*' -H "Authorization: Bearer $TOKEN" "$@"; }; `
		flags := "--network " + other.name + " --secret TOKEN=env:FROM --secret-hosts TOKEN=*." + api.domain()
		s.expect(flags, ask+"ask https://"+api.name+"; ask https://"+other.name+"; env | grep -ic 'canary\\|proxy='; :", "welcome\nwho are you?\n0\n")
		o := s.run(flags, ask+"ask "+api.name+"; ask https://inward."+api.domain())
		if !strings.HasPrefix(o.stdout, "fails\n") || !strings.Contains(o.stdout, "whose address is private") {
			t.Errorf("got %+v", o)
		}
	})
}

func TestTheCallsAndJobsOfAServerShareOneNetwork(t *testing.T) {
	forBoth(t, func(t *testing.T, s *site) {
		s.environ = append(s.environ, "FROM="+token)
		api, port := newHost(t, "api").serve(443, guarded), newPort()
		cmd := s.command("hermex-mcp", "-p", "private", "--enable-sh", "--enable-jobs", "--network", "none", "--publish", "all", "--read-only", bin,
			"--secret", "TOKEN=env:FROM", "--secret-hosts", "TOKEN="+api.name)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
		s.must(err)
		defer session.Close()
		call := func(tool string, arguments keys) keys {
			t.Helper()
			result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
			if s.must(err); result.IsError {
				t.Fatalf("%s: %s", tool, result.Content[0])
			}
			return result.StructuredContent.(keys)
		}
		if text := must(session.ListTools(t.Context(), nil)).Tools[0].Description; !strings.Contains(text, "add one: "+api.at(443)+".") || len(text) > 2048 {
			t.Errorf("the model is told, in %d bytes: %s", len(text), text)
		}

		ask := `curl -sS -H "Authorization: Bearer $TOKEN" https://` + api.name
		job := call("exec", keys{"sh": fmt.Sprintf("lab serve 127.0.0.1:%d & read go; %s; wait", port, ask), "background": true})["job"]
		testkit.Eventually(t, "the job's server", func() bool {
			return call("exec", keys{"sh": fmt.Sprint("curl -s localhost:", port)})["stdout"] == "welcome\n" && fetch(fmt.Sprint("127.0.0.1:", port)) == "welcome"
		})
		out := call("exec", keys{"sh": ask + "; curl -s unlisted.test; curl -s 203.0.113.1:9"})
		if out["stdout"] != "welcome\n" || !strings.HasPrefix(fmt.Sprint(out["warning"]), "the network refused unlisted.test, 203.0.113.1:9 (hint: ") {
			t.Errorf("a call: %v", out)
		}
		if out := call("exec", keys{"sh": "true"}); out["warning"] != nil {
			t.Errorf("the next call: %v", out)
		}
		if first, second := call("job_read", keys{"job": job, "wait_seconds": 0}), call("job_read", keys{"job": job, "wait_seconds": 0}); !strings.Contains(fmt.Sprint(first["warning"]), "refused unlisted.test") || second["warning"] != nil {
			t.Errorf("the job while it runs: %v, and then %v", first, second)
		}
		// The job's stand-in has outlived those of the calls.
		output := fmt.Sprint(call("job_write", keys{"job": job, "text": "\n"}))
		testkit.Eventually(t, "the job's request", func() bool {
			output += fmt.Sprint(call("job_read", keys{"job": job, "wait_seconds": 0}))
			return strings.Contains(output, "welcome")
		})

		s.must(syscall.Kill(testkit.ChildNamed(t, cmd.Process.Pid, "hermex-proxy"), syscall.SIGKILL))
		testkit.Eventually(t, "a new proxy", func() bool { return call("exec", keys{"sh": ask})["stdout"] == "welcome\n" })
		if out := call("job_stop", keys{"job": job}); !strings.Contains(fmt.Sprint(out["warning"]), "hermex-proxy has ended") {
			t.Errorf("the job: %v", out)
		}
		proxy := testkit.ChildNamed(t, cmd.Process.Pid, "hermex-proxy")
		if s.must(session.Close()); testkit.State(proxy) != "" {
			t.Errorf("the proxy has outlived the server")
		}
	})
}

func TestTheLibrary(t *testing.T) {
	s, h, other := newRootSite(t), newHost(t, "listed").serve(80, welcome), newHost(t, "other").serve(80, welcome)
	w := must(wrapper.Open(wrapper.Options{Keys: keys{"network": []string{h.name}}, Environ: s.environ, Proxy: bin + "/hermex-proxy"}))
	shared, end, err := w.Session()
	s.must(err)
	namespaces := func() (count int) {
		for _, fd := range must(os.ReadDir("/proc/self/fd")) {
			if target, _ := os.Readlink("/proc/self/fd/" + fd.Name()); strings.HasPrefix(target, "net:") || strings.HasPrefix(target, "user:") {
				count++
			}
		}
		return count
	}
	req := wrapper.Request{Sh: "curl -s " + h.name + " " + other.name}
	for _, c := range []struct {
		w       *wrapper.Wrapper
		refused []string
	}{{w, []string{other.name}}, {must(shared.With(keys{"network": []string{other.name}})), nil}, {shared, []string{other.name}}} {
		result := must(c.w.Run(t.Context(), req))
		if !slices.Equal(result.Refused, c.refused) || len(result.NetworkWarnings) != len(c.refused) || strings.Count(string(result.Stdout), "welcome") != 2-len(c.refused) {
			t.Errorf("got %+v", result)
		}
	}
	if held := namespaces(); held != 1 || end() != nil || namespaces() != 0 {
		t.Errorf("the session held %d namespaces, and %d are left", held, namespaces())
	}
	if _, err := shared.Run(t.Context(), req); err == nil {
		t.Errorf("a session that has ended still launches")
	}
	if e, err := w.Explain(wrapper.Request{}); err != nil || !slices.Equal(e.Network, []string{h.name}) {
		t.Errorf("got %+v, %v", e, err)
	}
}
