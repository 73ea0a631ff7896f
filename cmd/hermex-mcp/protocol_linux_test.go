package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A wire is a server that a test talks to line by line.
type wire struct {
	t     *testing.T
	cmd   *exec.Cmd
	in    io.WriteCloser
	lines *bufio.Reader
}

func dial(t *testing.T, flags ...string) *wire {
	w := connect(t, flags...)
	w.agree("2025-03-26")
	return w
}

func connect(t *testing.T, flags ...string) *wire {
	w := &wire{t: t, cmd: exec.Command(bin+"/hermex-mcp", append(flags, "--enable-sh")...)}
	w.cmd.Dir, w.cmd.Env = t.TempDir(), []string{"PATH=" + testkit.Path}
	w.in, _ = w.cmd.StdinPipe()
	out, _ := w.cmd.StdoutPipe()
	if err := w.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = w.cmd.Process.Kill(), w.cmd.Wait() })
	w.lines = bufio.NewReader(out)
	return w
}

func (w *wire) agree(version string) {
	w.send(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + version + `","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	w.expect(`"id":0,"result"`)
	w.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

func (w *wire) send(line string) {
	if _, err := io.WriteString(w.in, line+"\n"); err != nil {
		w.t.Fatal(err)
	}
}

func (w *wire) expect(parts ...string) {
	w.t.Helper()
	line, err := w.lines.ReadString('\n')
	for _, part := range parts {
		if !strings.Contains(line, part) || strings.Contains(line, "canary") {
			w.t.Errorf("got %.300s (%v), want %s and no canary", line, err, part)
		}
	}
}

// afterProgress returns the next line with a text. Only notifications of progress may come before it.
func (w *wire) afterProgress(want string) string {
	w.t.Helper()
	for {
		line, err := w.lines.ReadString('\n')
		if err == nil && strings.Contains(line, want) {
			return line
		}
		if err != nil || !strings.Contains(line, "notifications/progress") {
			w.t.Fatalf("got %.300s (%v), want %s", line, err, want)
		}
	}
}

func shellCall(id int, script string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"exec","arguments":{"sh":%q}}}`, id, script)
}

func ping(id int) string { return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`, id) }

func TestABadLineGetsAnErrorAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	w := dial(t)
	w.send(shellCall(1, "until [ -e go ]; do sleep 0.1; done; echo in flight"))
	huge := `{"method":"tools/call","params":{"name":"exec","arguments":{"id":5,"stdin":"` + strings.Repeat(`\"}`, 6<<20) + `"}},"jsonrpc":"2.0","id":"last"}`
	for _, c := range [][]string{
		{"hello canary", `"code":-32700`, `"id":null`},
		{`{"jsonrpc":"2.0","id":7,"method":"ping","params":{canary}}`, `"code":-32700`, `"id":7`},
		{`{"jsonrpc":"2.0","id":7,"method":"pi`, `"code":-32700`},
		{ping(2) + ping(3), `"code":-32700`},
		{`"canary"`, `"code":-32600`},
		{`{"jsonrpc":"canary","id":8,"method":"ping"}`, `"code":-32600`, `"id":8`},
		{`{"jsonrpc":"2.0","id":9}`, `"code":-32600`, `"id":9`},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, `"code":-32600`, `"id":null`},
		{`[]`, `"code":-32600`},
		{ping(1), "still in flight", `"id":null`},
		{`{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":1,"arguments":{"env":{"A":"canary"}}}}`, `"code":-32602`, `"id":4`},
		{`{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"exec","arguments":"canary"}}`, `"isError":true`},
		{huge, "longer than 16 MiB", `"id":"last"`},
		{" \t" + ping(2) + " \r", `"id":2,"result"`},
		{"\n\uFEFF" + ping(2), `"id":2,"result"`},
		{`{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"x"}}` + "\n" + ping(2), `"id":2,"result"`},
		{"[" + ping(2) + `,{"jsonrpc":"2.0","method":"notifications/other"},1,` + ping(3) + "]", `[{`, `"id":2,"result"`, `"id":3,"result"`, `"code":-32600`},
	} {
		w.send(c[0])
		w.expect(c[1:]...)
	}
	if err := os.WriteFile(w.cmd.Dir+"/go", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	w.expect(`"id":1,"result"`, "in flight")
}

func TestAnUnreadableIDIsAsTheAgreedVersionSays(t *testing.T) {
	t.Parallel()
	// The server answers a version that it does not know with its own newest.
	for version, want := range map[string]string{"": "", "2024-11-05": "null", "2025-06-18": "null", "2025-11-25": "", "2020-01-01": ""} {
		w := connect(t)
		if version != "" {
			w.agree(version)
		}
		for line, want := range map[string]string{"hello": want, "[]": want, `{"id":null}`: want, `{"id":1.5}`: want, `{"id":-7}`: "-7", `{"id":"a"}`: `"a"`} {
			w.send(line)
			var answer map[string]json.RawMessage
			text, _ := w.lines.ReadBytes('\n')
			if json.Unmarshal(text, &answer) != nil || answer["error"] == nil || string(answer["id"]) != want {
				t.Errorf("version %q, %s: %s", version, line, text)
			}
		}
	}
}

func TestACancelledCallGetsNoAnswer(t *testing.T) {
	t.Parallel()
	w := dial(t, "--max-concurrent", "1")
	w.send(shellCall(1, "touch running; sleep 999"))
	testkit.Eventually(t, "the call runs", func() bool { return entries(w.cmd.Dir) == 1 })
	w.send(shellCall(2, "sleep 999"))
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	w.send(shellCall(3, "true"))
	w.expect(`"id":3,"result"`)
	_ = w.in.Close()
	if rest, _ := io.ReadAll(w.lines); len(rest) > 0 {
		t.Errorf("%s", rest)
	}
}

func TestProgressComesUntilTheAnswer(t *testing.T) {
	t.Parallel()
	w := dial(t, "--set", "TOKEN=canary-canary", "--redact")
	call := shellCall(1, `echo one; echo "using $TOKEN"; until [ -e go ]; do sleep 0.1; done`)
	w.send(strings.Replace(call, `"params":{`, `"params":{"_meta":{"progressToken":"p"},`, 1))
	if line := w.afterProgress(` s: using [redacted:TOKEN]"`); !strings.Contains(line, `"progressToken":"p"`) {
		t.Error(line)
	}
	if err := os.WriteFile(w.cmd.Dir+"/go", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	w.afterProgress(`"id":1,"result"`)
	w.send(shellCall(2, "sleep 1.2")) // longer than the time between two notifications
	w.expect(`"id":2,"result"`)
}

func TestAClientThatStopsReadingHoldsNothingUp(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*wire){
		"TERM":         func(w *wire) { _ = w.cmd.Process.Signal(syscall.SIGTERM) },
		"end of input": func(w *wire) { _ = w.in.Close() },
		"it reads on": func(w *wire) {
			for range 60 {
				w.expect(`"cut":true`)
			}
			_ = w.in.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := dial(t, "--max-concurrent", "2")
			for id := range 60 {
				w.send(shellCall(id+1, "touch $$; seq 30000"))
			}
			const fit = 8 // each answer has some 170 KiB, and 1 MiB may wait
			testkit.Eventually(t, "the first calls run", func() bool { return entries(w.cmd.Dir) >= fit-2 })
			w.send(strings.Repeat("junk\n", 50000)) // this gives the others time to start, if they could
			if ran := entries(w.cmd.Dir); ran > 2*fit {
				t.Errorf("%d calls have run, though no answer was read", ran)
			}
			if name == "it reads on" {
				w.lines = bufio.NewReader(withoutErrors(w.lines))
			}
			end(w)
			testkit.Eventually(t, "the server exits", func() bool { return testkit.State(w.cmd.Process.Pid) == "" })
		})
	}
}

func withoutErrors(lines *bufio.Reader) io.Reader {
	r, w := io.Pipe()
	go func() {
		defer w.Close()
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			if !strings.HasPrefix(line, `{"error"`) {
				_, _ = io.WriteString(w, line)
			}
		}
	}()
	return r
}

func TestCallsBeforeTheEndOfInputAreAnswered(t *testing.T) {
	t.Parallel()
	w := dial(t)
	w.send(ping(1))
	_ = w.in.Close()
	w.expect(`"id":1,"result"`)
}

func TestAFlagThatIsReplacedGetsAWarning(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(bin+"/hermex-mcp", "--max-timeout", "1s", "--max-timeout", "1h")
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + testkit.Path}
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--max-timeout is given more than once") {
		t.Errorf("%v: %s", err, out)
	}
}
