package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

var bin string

func TestMain(m *testing.M) {
	var err error
	status := 1
	_ = flag.Set("test.parallel", "6") // most of these tests wait; the command line overrides it
	if bin, err = testkit.Build(false, ".", "../hermex"); err == nil {
		status = testkit.Run(m)
	} else {
		fmt.Println(err)
	}
	_ = os.RemoveAll(bin)
	os.Exit(status)
}

// A server is the built hermex-mcp under the SDK's client. Its parent is a shell that holds the
// canary in its environment, on descriptor 9, and in start-up files.
type server struct {
	*mcp.ClientSession
	t          *testing.T
	parent     *exec.Cmd
	stdin      io.WriteCloser
	user       user
	pid        int
	root, work string
}

func start(t *testing.T, flags ...string) *server {
	t.Helper()
	return prepare(t).start(flags...)
}

// prepare makes the server's home, which is root, and its workspace.
func prepare(t *testing.T) *server {
	t.Helper()
	s := &server{t: t, root: t.TempDir()}
	s.work = s.root + "/work"
	err := errors.Join(os.MkdirAll(s.work+"/sub", 0o755), os.Mkdir(s.root+"/temp", 0o755), os.Symlink(s.root, s.work+"/out"))
	for _, file := range []string{"key", ".profile", ".bashrc", ".bash_profile"} {
		err = errors.Join(err, os.WriteFile(s.root+"/"+file, []byte("echo canary\n"), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *server) start(flags ...string) *server {
	t := s.t
	t.Helper()
	const script = `exec 9<key 2>log; BASH_ENV=$HOME/key ENV=$HOME/key sh -c 'echo $$ >pid; exec "$@"' sh "$@"; :`
	s.parent = exec.Command("sh", append([]string{"-c", script, "sh", bin + "/hermex-mcp", "--dir", "work"}, flags...)...)
	s.parent.Dir, s.parent.SysProcAttr = s.root, s.user.owning(t, s.root)
	s.parent.Env = []string{"PATH=" + testkit.Path, "HOME=" + s.root, "TMPDIR=" + s.root + "/temp", "API_KEY=canary"}
	s.stdin, _ = s.parent.StdinPipe()
	stdout, _ := s.parent.StdoutPipe()
	if err := s.parent.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = s.stdin.Close(), s.parent.Wait() })
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	var err error
	if s.ClientSession, err = client.Connect(t.Context(), &mcp.IOTransport{Reader: stdout, Writer: s.stdin}, nil); err != nil {
		t.Fatal(err)
	}
	s.pid = s.readPid(s.root + "/pid")
	return s
}

func (s *server) readPid(file string) (pid int) {
	testkit.Eventually(s.t, "a pid in "+file, func() bool {
		text, _ := os.ReadFile(file)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

// exec returns the structured result, or the text of a tool error.
func (s *server) exec(arguments any) (out output, refusal string) {
	refusal = s.call("exec", arguments, &out)
	return out, refusal
}

func (s *server) call(tool string, arguments, out any) (refusal string) {
	result, err := s.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		s.t.Errorf("%v: %v", arguments, err)
		return ""
	}
	if result.IsError {
		return result.Content[0].(*mcp.TextContent).Text
	}
	encoded, _ := json.Marshal(result.StructuredContent)
	if err := json.Unmarshal(encoded, out); err != nil {
		s.t.Error(err)
	}
	return ""
}

func entries(dir string) int {
	list, _ := os.ReadDir(dir)
	return len(list)
}

func (s *server) descriptors() int { return entries(fmt.Sprintf("/proc/%d/fd", s.pid)) }

func (s *server) children() (pids string) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		pids += string(children)
	}
	return pids
}

func argv(words ...string) object { return object{"argv": words} }

func TestNoCallObtainsTheCanary(t *testing.T) {
	t.Parallel()
	if !testkit.HasLandlock() {
		testkit.Lacks(t, "Landlock")
	}
	testkit.Need(t, "execlineb")
	reached := func(flags ...string) (ways []string) {
		s := start(t, append(flags, "--enable-sh", "--enable-execline")...)
		parent, server := fmt.Sprint("/proc/", s.parent.Process.Pid), fmt.Sprint("/proc/", s.pid)
		for way, call := range map[string]object{
			"env":              argv("env"),
			"execline env":     {"execline": "env"},
			"own descriptor":   {"sh": "cat <&9; cat /proc/self/fd/9"},
			"start-up file":    argv("bash", "-c", "true"),
			"sh start-up file": {"sh": "true"},
			"BASH_ENV":         {"argv": []string{"bash", "-c", "true"}, "env": object{"BASH_ENV": s.root + "/key"}},
			"keeper environ":   {"sh": "cat /proc/$PPID/environ"},
			"server environ":   argv("cat", server+"/environ"),
			"server fd":        argv("cat", server+"/fd/9"),
			"parent environ":   argv("cat", parent+"/environ"),
			"parent task":      {"sh": "cat " + parent + "/task/*/environ"},
			"parent fd":        argv("cat", parent+"/fd/9"),
		} {
			if out, refusal := s.exec(call); strings.Contains(out.Stdout+out.Stderr+refusal, "canary") {
				ways = append(ways, way)
			} else if (refusal != "") != (way == "BASH_ENV") {
				t.Errorf("%s: refusal %q", way, refusal)
			}
		}
		log, _ := os.ReadFile(s.root + "/log")
		if bytes.Count(log, []byte("\n")) != 1 || !bytes.Contains(log, []byte(`withheld="API_KEY BASH_ENV ENV`)) || bytes.Contains(log, []byte("canary")) {
			t.Errorf("the log: %s", log)
		}
		slices.Sort(ways)
		return ways
	}
	if ways := reached(); ways != nil {
		t.Errorf("open: %q", ways)
	}
	if ways := reached("--shield", "off"); !slices.Equal(ways, []string{"parent environ", "parent fd", "parent task", "server fd"}) {
		t.Errorf("open without the shield: %q", ways)
	}
}

func TestTheToolOffersWhatTheOperatorSwitchedOn(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "execlineb")
	for flag, want := range map[string]string{
		"--verbose":         "argv cwd env stdin timeout_seconds",
		"--enable-sh":       "argv cwd env sh stdin timeout_seconds",
		"--enable-execline": "argv cwd env execline stdin timeout_seconds",
	} {
		s := start(t, flag)
		list, err := s.ListTools(t.Context(), nil)
		if err != nil || len(list.Tools) != 1 {
			t.Fatal(list, err)
		}
		properties := list.Tools[0].InputSchema.(object)["properties"].(object)
		if got := strings.Join(slices.Sorted(maps.Keys(properties)), " "); got != want {
			t.Errorf("%s: %s", flag, got)
		}
		if text := list.Tools[0].Description; !strings.Contains(text, "You may set variables with env") || !strings.Contains(text, "NODE_OPTIONS") {
			t.Error(text)
		}
		for _, form := range []string{"sh", "execline"} {
			if out, refusal := s.exec(object{form: "echo ran"}); (refusal == "") != (properties[form] != nil) {
				t.Errorf("%s, %s: %+v %s", flag, form, out, refusal)
			}
		}
	}
}

func TestResults(t *testing.T) {
	t.Parallel()
	s := start(t, "--enable-sh", "--max-output", "8", "--max-timeout", "2s", "--shield", "off")
	for want, call := range map[string]object{
		`{"exit_code":3,"stdout":"in","stderr":"a1true","timed_out":false,"cut":false,"shielded":false}`: {
			"sh": `cat; printf $A$B$C >&2; exit 3`, "stdin": "in", "env": object{"A": "a", "B": 1, "C": true},
		},
		`{"exit_code":0,"stdout":"","stderr":"","timed_out":false,"cut":false,"shielded":false}`:                         argv("cat"),
		`{"exit_code":0,"stdout":"sub\n","stderr":"","timed_out":false,"cut":false,"shielded":false}`:                    {"sh": "basename $(pwd)", "cwd": "out/work/sub"},
		`{"exit_code":0,"stdout":"a\u0000�b","stderr":"","timed_out":false,"cut":false,"shielded":false}`:                argv("printf", `a\0\377b`),
		`{"exit_code":0,"stdout":"head\n[3 bytes cut]\ntail","stderr":"","timed_out":false,"cut":true,"shielded":false}`: argv("printf", "head...tail"),
		`{"signal":"SIGKILL","stdout":"","stderr":"","timed_out":false,"cut":false,"shielded":false}`:                    {"sh": "kill -9 $$"},
		`{"signal":"SIGTERM","stdout":"so far\n","stderr":"","timed_out":true,"cut":false,"shielded":false}`:             {"sh": "echo so far; sleep 999", "timeout_seconds": 1e300},
		`{"exit_code":0,"stdout":"1.5s\n","stderr":"","timed_out":false,"cut":false,"shielded":false}`:                   {"sh": "echo $HERMEX_EXEC_TIMEOUT", "timeout_seconds": 1.5},
	} {
		out, refusal := s.exec(call)
		if !strings.Contains(out.Warning, "the shield is down") || strings.Contains(out.Warning, "could last 2 s at most") != out.TimedOut {
			t.Errorf("%v: the warning is %q", call, out.Warning)
		}
		out.Warning = ""
		if got, _ := json.Marshal(out); string(got) != want {
			t.Errorf("%v:\n got %s %s\nwant %s", call, got, refusal, want)
		}
	}

	out, _ := start(t).exec(object{"argv": []string{"env"}, "env": object{"RUST_LOG": "debug"}})
	var names []string
	for line := range strings.Lines(out.Stdout) {
		names = append(names, line[:strings.IndexByte(line, '=')])
	}
	const want = "HERMEX_AGENT_WORKSPACE HERMEX_EXE HERMEX_EXEC_TIME HERMEX_EXEC_TIMEOUT HERMEX_SERVICE_NAME HOME PATH PWD RUST_LOG TMPDIR"
	if got := strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "OLDPWD" }), " "); got != want {
		t.Errorf("the child saw %s", got)
	}
}

func TestRefusalsAreToolErrors(t *testing.T) {
	t.Parallel()
	s := start(t)
	touch := []string{"touch", s.work + "/started"}
	for _, c := range []struct {
		call object
		want string
	}{
		{object{"argv": touch, "env": object{"NODE_OPTIONS": "--require=/x.js"}}, `"NODE_OPTIONS"`},
		{object{"argv": touch, "env": object{"PATH": "."}}, "it is pinned"},
		{object{"argv": touch, "env": object{"A": []int{1}}}, "not a string"},
		{object{"argv": touch, "cwd": ".."}, "not a folder inside"},
		{object{"argv": touch, "cwd": "out"}, "not a folder inside"},
		{object{"argv": touch, "cwd": "out/work/../temp"}, "not a folder inside"},
		{object{"argv": touch, "cwd": s.root}, "not a folder inside"},
		{object{"argv": touch, "cwd": "nowhere"}, "not a folder inside"},
		{object{"argv": touch, "timeout_seconds": -1}, "negative"},
		{object{"argv": []string{}}, "no command"},
		{argv("nonesuch"), "is not on the profile's PATH"},
		{argv("echo canary"), `as in ["echo", "hi"]`},
		{argv("TOKEN=canary", "env"), "put variables in env"},
		{argv("cd", "sub"), "use cwd"},
		{argv("./nonesuch"), "relative to cwd"},
		{object{"argv": touch, "env": `{"TOKEN":"canary"}`}, "env must be an object"},
		{object{"argv": `["touch", "canary"]`}, "argv must be an array of strings"},
		{object{"argv": []any{"touch", 1, "canary"}}, "argv must be an array of strings"},
		{object{"argv": touch, "stdin": []string{"canary"}}, "stdin must be a string"},
		{object{"argv": touch, "timeout_seconds": "canary"}, "timeout_seconds must be a number"},
		{object{"argv": touch, "TOKEN=canary": "canary"}, "this tool takes argv, env, cwd, stdin, timeout_seconds"},
		{object{"argv": touch, "Env": object{}}, `there is no argument "Env"`},
		{object{"argv": touch, "background": true}, "has not given --enable-jobs"},
		{object{"argv": touch, "sh": "echo canary"}, "has not given --enable-sh"},
		{object{}, "argv is missing"},
	} {
		if _, refusal := s.exec(c.call); !strings.Contains(refusal, c.want) || !strings.Contains(refusal, "hint: ") || strings.Contains(refusal, "canary") {
			t.Errorf("%v: %q", c.call, refusal)
		}
	}
	if _, err := os.Stat(touch[1]); err == nil {
		t.Error("a refused call ran")
	}
}

func TestBadFlagsServeNothing(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{
		{"--dir", "/nowhere"}, {"--max-output", "0"}, {"--max-timeout", "5"}, {"-p", "agnet"}, {"--limit", "tasks=1"}, {"word"},
		{"--max-jobs", "3"}, {"--enable-jobs", "--max-jobs", "0"}, {"--enable-jobs", "--max-job-time", "0s"},
	} {
		cmd := exec.Command(bin+"/hermex-mcp", flags...)
		cmd.Env = []string{}
		if out, err := cmd.CombinedOutput(); testkit.Status(err) != 125 || !bytes.Contains(out, []byte("\nhermex: hint: ")) {
			t.Errorf("%q: %v: %s", flags, err, out)
		}
	}
}

func TestTheTreeDiesWithItsCall(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*server, context.CancelFunc){
		"cancelled":         func(_ *server, cancel context.CancelFunc) { cancel() },
		"client gone":       func(s *server, _ context.CancelFunc) { _ = s.stdin.Close() },
		"server terminated": func(s *server, _ context.CancelFunc) { _ = syscall.Kill(s.pid, syscall.SIGTERM) },
		"server killed":     func(s *server, _ context.CancelFunc) { _ = syscall.Kill(s.pid, syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, "--max-timeout", "1h")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go func() {
				call := argv("sh", "-c", "(setsid sleep 999 >/dev/null 2>&1 & echo $! >daemon); sleep 999")
				_, _ = s.CallTool(ctx, &mcp.CallToolParams{Name: "exec", Arguments: call})
			}()
			daemon := s.readPid(s.work + "/daemon")
			end(s, cancel)
			testkit.Eventually(t, "the daemon is gone", func() bool { return testkit.State(daemon) == "" })
		})
	}
}

func TestManyCallsAreBoundedAndLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	s := start(t, "--enable-sh", "--home", "scratch", "--max-concurrent", "6")
	s.exec(argv("true"))
	fds := s.descriptors()

	calls := make(chan int, 200)
	if testkit.Thorough() {
		calls = make(chan int, 1000)
	}
	for i := range cap(calls) {
		calls <- i
	}
	close(calls)
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			for i := range calls {
				// Each call that runs has a scratch folder beside this one's.
				out, refusal := s.exec(object{"sh": `setsid sleep 999 & set -- "$HOME"/../../*; echo $N $# $!`, "env": object{"N": i}})
				var n, running, daemon int
				if _, err := fmt.Sscan(out.Stdout, &n, &running, &daemon); err != nil || n != i || running > 6 || testkit.State(daemon) != "" {
					t.Errorf("call %d: %+v %s", i, out, refusal)
				}
			}
		})
	}
	group.Wait()
	if left := entries(s.root + "/temp"); left > 0 || s.descriptors() != fds || s.children() != "" {
		t.Errorf("%d folders and the processes %q are left; %d descriptors became %d", left, s.children(), fds, s.descriptors())
	}
}
