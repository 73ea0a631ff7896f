package wrapper_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

// inherit gives this process a descriptor as its caller would have, at the lowest free number from least on.
func inherit(t testing.TB, content string, least int) int {
	t.Helper()
	f, err := os.Open(write(t, t.TempDir()+"/inherited", content))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	fd, _, errno := syscall.Syscall(syscall.SYS_FCNTL, f.Fd(), syscall.F_DUPFD, uintptr(least))
	if errno != 0 {
		t.Fatal(errno)
	}
	t.Cleanup(func() { syscall.Close(int(fd)) })
	return int(fd)
}

func TestExtraFilesAfterCommand(t *testing.T) {
	low, high := inherit(t, "canary", 7), inherit(t, "canary", 1500)
	const script = "cat /dev/fd/3; ls -v /proc/$$/fd; :"
	for name, set := range map[string]func(*exec.Cmd, *os.File){
		"assigned": func(cmd *exec.Cmd, f *os.File) { cmd.ExtraFiles = []*os.File{f} },
		"appended": func(cmd *exec.Cmd, f *os.File) { cmd.ExtraFiles = append(cmd.ExtraFiles, f) },
	} {
		for want, cmd := range map[string]*exec.Cmd{
			fmt.Sprintln("given 0 1 2 3", low, high): exec.Command("sh", "-c", script),
			"given 0 1 2 3\n":                        wrapper.Command(t.Context(), "sh", "-c", script),
		} {
			f, _ := os.Open(write(t, t.TempDir()+"/f", "given "))
			set(cmd, f)
			if out, err := cmd.Output(); strings.Join(strings.Fields(string(out)), " ")+"\n" != want {
				t.Errorf("%s: got %q, %v; want %q", name, out, err, want)
			}
			f.Close()
		}
	}
}

func TestDirAfterCommand(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	tool := write(t, dir+"/tool", "#!/bin/sh\ntr '\\0' '\\n' </proc/$$/environ | grep -E 'PWD|WORKSPACE'")
	write(t, other+"/tool", "#!/bin/sh\necho decoy")
	t.Setenv("PWD", "/callers")
	in := func(dir string, w *wrapper.Wrapper) (string, error) {
		cmd := w.Command(t.Context(), "./tool")
		cmd.Dir = dir
		out, err := cmd.Output()
		return string(out), err
	}
	want := fmt.Sprintf("HERMEX_AGENT_WORKSPACE=%s\nPWD=%[1]s\n", dir)
	listed := open(t, keys{"commands": []string{tool}}, "agent")
	for _, w := range []*wrapper.Wrapper{open(t, nil, "agent"), open(t, keys{"dir": other}, "agent"), listed} {
		if out, err := in(dir, w); out != want {
			t.Errorf("got %q, %v", out, err)
		}
	}
	_, err := in(other, listed)
	wantError(t, err, 125, "not among the commands")
	if _, err = in("/", open(t, nil)); !errors.Is(err, fs.ErrNotExist) || !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	cmd := wrapper.Command(t.Context(), "true")
	cmd.Dir = "/nowhere"
	if err := cmd.Run(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestCommandStillObeysItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cmd := wrapper.Command(ctx, "sleep", "999")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := cmd.Wait(); fmt.Sprint(err) != "signal: killed" {
		t.Errorf("got %v", err)
	}
	if err := wrapper.Command(ctx, "true").Run(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWithAndNaturalTypes(t *testing.T) {
	type level string
	base := open(t, keys{"set": map[string]string{"A": "base", "B": "base"}, "path": []string{"/base"}, "timeout": "1h"})
	fd := inherit(t, "kept", 7)
	w, err := base.With(keys{
		"use": []string{"utf8"}, "set": map[string]any{"B": level("with"), "N": uint8(3), "D": time.Second}, "path": strings.Split(hostPath, ":"),
		"timeout": time.Minute, "kill_after": 1.5, "keep_fd": []int{fd}, "ignore_signal": []os.Signal{syscall.SIGPIPE},
		"context": policy.Context{Prefix: "X"}, "limit": manifest.Limit{},
	})
	if err != nil {
		t.Fatal(err)
	}
	result := run(t, w, wrapper.Request{Sh: `echo $A $B $N $D $LC_ALL $X_EXEC_TIMEOUT ${PATH##*:}; kill -PIPE $$; cat "/dev/fd/$1"`, ScriptArgs: []string{fmt.Sprint(fd)}})
	if string(result.Stdout) != "base with 3 1s C.UTF-8 1m0s /base\nkept" {
		t.Errorf("%+v", result)
	}
	wantEnv(t, run(t, base, wrapper.Request{Argv: []string{need(t, "env"), "-0"}}).Stdout, "A=base", "B=base", "LC_ALL=C", "PATH=/base")
	for want, bad := range map[string]keys{
		`did you mean "timeout"`: {"timeuot": 1}, "not a duration": {"timeout": int64(time.Hour)}, "must be a list": {"allow": []byte("HOME")},
		"must be a string": {"set": map[string]any{"A": struct{ text string }{"canary"}}}, "must be a table": {"set": nil},
		`secrets: "A": file: is not an absolute path`: {"secrets": keys{"A": keys{"file": "token"}}},
	} {
		_, err := base.With(bad)
		wantError(t, err, 125, want)
	}
}

func TestErrorsCanBeTested(t *testing.T) {
	_, load := wrapper.Load("/nowhere/m.toml")
	_, direct := manifest.Load("/nowhere/m.toml")
	_, secret := wrapper.ReadSecret("/nowhere/key")
	_, credential := systemd.Credential("/nowhere", "key")
	_, dir := open(t, nil).Run(t.Context(), wrapper.Request{Sh: "true", Dir: "/nowhere"})
	_, input := open(t, keys{"stdin_file": "/nowhere/key"}).Start(t.Context(), wrapper.Request{Sh: "true"})
	for i, err := range []error{load, direct, secret, credential, dir, input, open(t, nil).Wrap("/nowhere/w", wrapper.WrapOptions{Command: []string{"true"}})} {
		if _, isError := err.(*wrapper.Error); !isError || !errors.Is(err, fs.ErrNotExist) { //nolint:errorlint // released programs may assert the type
			t.Errorf("%d: %T: %[2]v", i, err)
		}
	}

	var notFound *exec.Error
	if err := wrapper.Command(t.Context(), "nonesuch").Run(); !errors.As(err, &notFound) || notFound.Name != "nonesuch" {
		t.Errorf("got %v", err)
	}
	if err := open(t, keys{"secrets": sources{"A": {Command: []string{"false"}}}}).Command(t.Context(), "true").Run(); err == nil || errors.As(err, new(*wrapper.ExitError)) {
		t.Errorf("a secret's command passes for the child: %v", err)
	}

	for want, req := range map[string]wrapper.Request{
		"sleep: timed out":     {Argv: []string{need(t, "sleep"), "999"}, Timeout: 10 * time.Millisecond},
		"sh: exit status 3":    {Sh: "exit 3"},
		"sh: killed by SIGINT": {Sh: "kill -INT $$"},
	} {
		result := run(t, open(t, nil), req)
		var exit *wrapper.ExitError
		if err := result.Err(); !errors.As(err, &exit) || err.Error() != want || exit.Exit != result.Exit || errors.Is(err, context.DeadlineExceeded) != result.TimedOut {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	doc := exec.Command(need(t, "go"), "doc", ".", "Error")
	doc.Env = hostEnviron
	if out, err := doc.Output(); !regexp.MustCompile(`(?s)Message +string.*Hint +string.*Status +int.*Err +error`).Match(out) {
		t.Errorf("go doc shows %s, %v", out, err)
	}
}

func TestTheLogSaysWhatIsTrue(t *testing.T) {
	if e, _ := open(t, nil, "code").Explain(wrapper.Request{}); e.Shield != "on" {
		lacks(t, "Landlock")
	}
	fd := inherit(t, "canary", 7)
	for want, req := range map[string]wrapper.Request{
		fmt.Sprintf(`msg=launch .* shield=on descriptors=%d:dropped\n.*msg=exit profile=agent program=/\S+ status=3 duration=\d\S+ shielded=true\n`, fd): {Sh: "exit 3"},

		`shield="unavailable: .*another Runner.*\n.*msg=exit .* shielded=false\n`: {Sh: "true", Runner: runnerFunc(byOSExec)},
		`shield="unavailable: .*another Runner.*\n.*msg=exit .* shielded=true\n`:  {Sh: "true", Runner: runnerFunc(wrapper.Local{}.Run)},
		`\n.*status=-1 .* signal=SIGTERM timed_out=true\n`:                        {Sh: "exec sleep 999", Timeout: 10 * time.Millisecond},
		`\n.*level=WARN msg="ended what the child left running: .*sleep.*\n.*\n`:  {Sh: "setsid sleep 999 & until grep -q sleep /proc/$!/comm; do :; done"},
	} {
		var log bytes.Buffer
		w, _ := wrapper.Open(wrapper.Options{Profiles: []string{"agent"}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		if run(t, w, req); !regexp.MustCompile(want+`\z`).Match(log.Bytes()) || strings.Contains(log.String(), "canary") {
			t.Errorf("want %s, got:\n%s", want, &log)
		}
	}
}

func TestAnotherRunnerNeedsNoProgramHere(t *testing.T) {
	w := open(t, keys{"path": []string{"/pinned"}})
	req := wrapper.Request{Argv: []string{"cryptsetup", "status"}, Runner: runnerFunc(func(_ context.Context, l *wrapper.Launch) (*wrapper.Exit, error) {
		fmt.Fprint(l.Stdout, l.Path, l.Args)
		return &wrapper.Exit{}, nil
	})}
	if result := run(t, w, req); string(result.Stdout) != "/pinned/cryptsetup[cryptsetup status]" {
		t.Errorf("%q", result.Stdout)
	}
	_, err := open(t, keys{"commands": []string{"true"}}).Run(t.Context(), req)
	wantError(t, err, 125, "not among the commands")
	req.Runner = runnerFunc(wrapper.Local{}.Run)
	_, err = w.Run(t.Context(), req)
	wantError(t, err, 127, "not on the profile's PATH")
}

func TestExplainRefusesWhatRunDoes(t *testing.T) {
	dir, sh := t.TempDir(), wrapper.Request{Sh: "true"}
	large := write(t, dir+"/large", "")
	if err := os.Truncate(large, 9<<20); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", "/nowhere")
	for want, c := range map[string]struct {
		keys keys
		req  wrapper.Request
	}{
		"no such file":          {keys{"stdin_file": dir + "/missing"}, sh},
		"is a directory":        {keys{"stdin_file": dir}, sh},
		"8 MiB":                 {keys{"stdin_file": large}, sh},
		"no credential":         {keys{"stdin_credential": "key"}, sh},
		"claim standard input":  {keys{"stdin_file": large}, wrapper.Request{Sh: "true", Stdin: strings.NewReader("")}},
		"holds the secret":      {nil, wrapper.Request{Sh: "echo canary", Secret: wrapper.NewSecret([]byte("canary"))}},
		"is negative":           {nil, wrapper.Request{Sh: "true", Timeout: -1}},
		"another Runner":        {keys{"ignore_signal": []string{"PIPE"}}, wrapper.Request{Sh: "true", Runner: runnerFunc(byOSExec)}},
		"scratch home":          {keys{"home": "scratch"}, sh},
		"was not inherited":     {keys{"keep_fd": []int{999}}, sh},
		"has not set: A, B":     {keys{"need": []string{"A", "HOME", "B"}}, sh},
		"HOME, which is droppe": {keys{"need": []string{"HOME"}, "deny": []string{"H*"}}, sh},
		"its interpreter":       {nil, wrapper.Request{Argv: []string{write(t, dir+"/orphan", "#!/no/such/sh\n")}}},
		"ends in CRLF":          {nil, wrapper.Request{Argv: []string{write(t, dir+"/crlf", "#!/bin/sh\r\n")}}},
		"needs a #! line":       {nil, wrapper.Request{Argv: []string{write(t, dir+"/text", "echo\n")}}},
	} {
		w := open(t, c.keys)
		_, explained := w.Explain(c.req)
		if _, err := w.Run(t.Context(), c.req); err == nil || !strings.Contains(err.Error(), want) || fmt.Sprint(explained) != err.Error() {
			t.Errorf("%s:\nExplain: %v\nRun:     %v", want, explained, err)
		}
	}
}

func TestTheLibraryKeepsOnlyWhatATrustedVariableAnnounces(t *testing.T) {
	fd := fmt.Sprint(inherit(t, "canary", 7))
	t.Setenv("STATUS_FD", fd)
	read := wrapper.Request{Argv: []string{"cat", "/dev/fd/" + fd}}
	if result := run(t, open(t, keys{"allow": []string{"STATUS_FD"}}), read); string(result.Stdout) != "canary" {
		t.Errorf("announced: %+v", result)
	}
	read.Env = map[string]string{"OTHER_FD": fd, "FILE": "/dev/fd/" + fd}
	if result := run(t, open(t, keys{"settable": []string{"*"}}), read); result.ExitCode != 1 {
		t.Errorf("named by an argument and by an untrusted caller: %+v", result)
	}
}

func chain(t testing.TB, profiles int) *manifest.Manifest {
	var text strings.Builder
	for i := range profiles {
		fmt.Fprintf(&text, "[profiles.p%d]\nallow = ['A%[1]d', 'A%[1]d_TOKEN', 'LANG']\nset.B%[1]d = 1\ntimeout = %[1]d\nuse = ['p%d']\n", i, i+1)
	}
	m, err := manifest.Parse("m.toml", fmt.Appendf([]byte(text.String()), "[profiles.p%d]", profiles))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Allocations stand in for time, which a test must not measure.
func TestCheckingAChainOfProfilesIsLinear(t *testing.T) {
	cost := func(profiles int) float64 {
		m := chain(t, profiles)
		return testing.AllocsPerRun(1, func() {
			if errs, warnings := wrapper.CheckManifest(m); len(errs) > 0 || len(warnings) != 2*profiles {
				t.Errorf("%v, %d warnings", errs, len(warnings))
			}
		})
	}
	if small, large := cost(200), cost(2000); large > 12*small {
		t.Errorf("ten times the profiles take %.0f times the allocations", large/small)
	}
}
