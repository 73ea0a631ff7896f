package main

import (
	"encoding/json"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func needLandlock(t *testing.T) {
	t.Helper()
	if !testkit.HasLandlock() {
		testkit.Lacks(t, "Landlock")
	}
}

func TestArgumentsAndTextAreExact(t *testing.T) {
	t.Parallel()
	s := start(t, "--enable-sh", "--max-output", "40")
	for arguments, want := range map[string]string{
		`{"sh": "echo $ID $F", "env": {"ID": 1234567890123456789, "F": 0.10}}`:                     "1234567890123456789 0.10\n",
		`{"sh": "echo ran$A", "argv": null, "cwd": null, "env": {"A": null}, "background": false}`: "ran\n",
		`{"sh": "", "argv": ["echo", "ran"], "stdin": null, "timeout_seconds": null}`:              "ran\n",
		`{"argv": ["printf", "` + strings.Repeat("€", 20) + `"]}`:                                  "€€€€€€\n[24 bytes cut]\n€€€€€€",
	} {
		if out, refusal := s.exec(json.RawMessage(arguments)); out.Stdout != want {
			t.Errorf("%s: %+v %s", arguments, out, refusal)
		}
	}
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "exec", Arguments: argv("echo", "a && b <c>")})
	if err != nil || !strings.Contains(result.Content[0].(*mcp.TextContent).Text, `"a && b <c>\n"`) {
		t.Errorf("%+v, %v", result.Content[0], err)
	}
}

func TestNoEditorHoldsACall(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git")
	s := start(t, "--enable-sh")
	const config = "[user]\nname = A\nemail = a@example.org\n[core]\neditor = sleep 999 && :\n"
	if err := os.WriteFile(s.root+"/.gitconfig", []byte(config), 0o644); err != nil {
		t.Fatal(err)
	}
	s.exec(object{"sh": "git init && echo >f && git add f && git commit -m first"})
	if out, _ := s.exec(object{"sh": "unset GIT_EDITOR; git commit --amend", "timeout_seconds": 0.5}); !out.TimedOut {
		t.Errorf("the editor does not hold git even when it may: %+v", out)
	}
	s.exec(argv("rm", "-f", ".git/index.lock"))
	for _, call := range []object{argv("git", "commit", "--amend"), {"sh": "git commit --amend && git rebase -i --root"}} {
		if out, refusal := s.exec(call); out.ExitCode == nil || *out.ExitCode != 0 {
			t.Errorf("%v: %+v %s", call, out, refusal)
		}
	}
	if out, _ := s.exec(object{"sh": "echo $GIT_EDITOR $EDITOR", "env": object{"GIT_EDITOR": "false"}}); out.Stdout != "false false\n" {
		t.Errorf("a call cannot choose: %+v", out)
	}
	for _, c := range []struct {
		flags []string
		want  string
	}{
		{[]string{"--set", "TERM=xterm"}, "true\nfalse\n"},
		{[]string{"--set", "TERM=xterm", "--set", "EDITOR=ed"}, "true\ned\n"},
		{[]string{"--set", "TERM=xterm", "-p", "code"}, ""},
	} {
		if out, refusal := start(t, c.flags...).exec(argv("printenv", "GIT_EDITOR", "EDITOR")); out.Stdout != c.want || refusal != "" {
			t.Errorf("%q: %+v %s", c.flags, out, refusal)
		}
	}
}

func TestAServerThatIsEndedPointsToBackground(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{"--enable-jobs": `"background": true`, "--enable-jobs=false": "background only if the operator gives --enable-jobs"} {
		out, _ := start(t, flag, "--enable-sh", "--kill-after", "200ms").exec(object{"sh": "nohup sleep 999 &"})
		if !strings.Contains(out.Warning, "ended what the command left running") || !strings.Contains(out.Warning, want) {
			t.Errorf("%s: %+v", flag, out)
		}
	}
}

func TestTheShieldIsOnOrTheResultSaysSo(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	manifest := t.TempDir() + "/m.toml"
	if err := os.WriteFile(manifest, []byte("[profiles.own]\nuse = ['go']\n[profiles.rust]\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for flags, shielded := range map[string]bool{
		"-p go": true, "-p node -p tls -p utf8": true, "-p own -p agent": true,
		"-p go --shield off": false, "-p strict -p go": false, "-p inherit": false, "-p own": false, "-p rust": false,
	} {
		s := start(t, append(strings.Fields(flags), "-m", manifest)...)
		out, _ := s.exec(argv("sh", "-c", "read pid <../pid; grep -ac canary /proc/$(cut -d' ' -f4 /proc/$pid/stat)/environ"))
		if out.Shielded != shielded || (out.Stdout == "1\n") == shielded || strings.Contains(out.Warning, "the shield is down") == shielded {
			t.Errorf("%s: %+v", flags, out)
		}
	}
}

func TestAWorkspaceThatConfinesNothingIsReported(t *testing.T) {
	t.Parallel()
	// The server starts in its home.
	for dir, warned := range map[string]bool{".": true, strings.Repeat("../", 30): true, "work": false, "~/work": false, "/": false} {
		s := start(t, "--dir", dir)
		out, _ := s.exec(argv("true"))
		log, _ := os.ReadFile(s.root + "/log")
		if out.ExitCode == nil || strings.Contains(out.Warning, "absolute path") != warned || strings.Contains(string(log), "absolute path") != warned {
			t.Errorf("%s: %+v, %s", dir, out, log)
		}
	}
}

func TestTheDefaultLimitLeavesTimeToAnswer(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{"": "50s\n", "--kill-after 20s": "35s\n", "--max-timeout 10m": "10m0s\n"} {
		if out, _ := start(t, strings.Fields(flags)...).exec(argv("printenv", "HERMEX_EXEC_TIMEOUT")); out.Stdout != want {
			t.Errorf("%s: %+v", flags, out)
		}
	}
	s := start(t, "--max-concurrent", "1")
	var first sync.WaitGroup
	defer first.Wait()
	first.Go(func() { s.exec(argv("sh", "-c", "echo $$ >first; sleep 2.5")) })
	s.readPid(s.work + "/first")
	if out, _ := s.exec(argv("printenv", "HERMEX_EXEC_TIMEOUT")); out.Stdout == "" || out.Stdout >= "50s" {
		t.Errorf("the wait for its turn does not count: %+v", out)
	}
}

func (s *server) description() string {
	list, err := s.ListTools(s.t.Context(), nil)
	if err != nil {
		s.t.Fatal(err)
	}
	return list.Tools[0].Description
}

func TestTheDescriptionTellsWhatIsGranted(t *testing.T) {
	t.Parallel()
	got := start(t, "--enable-sh", "--secret", "NPM_LOGIN=file:~/key", "--allow", "API_KEY", "--set", "STAGE=canary", "--redact").description()
	for _, want := range []string{"The shell for sh is /", "HOME, PATH, PWD, STAGE, TMPDIR.", "use by name: NPM_LOGIN, API_KEY.", "[redacted:NAME]"} {
		if !strings.Contains(got, want) || strings.Contains(got, "canary") || strings.Contains(got, "BASH_ENV") {
			t.Errorf("%q is missing from, or a value is in: %s", want, got)
		}
	}
	if got := start(t).description(); !strings.Contains(got, "There is no shell") || !strings.Contains(got, "No secret is granted") {
		t.Error(got)
	}
}

func TestACallIsToldWhatBecameOfItsArguments(t *testing.T) {
	t.Parallel()
	s := start(t, "--enable-jobs", "--max-timeout", "20s", "--max-job-time", "30s")
	if out := s.must("exec", object{"argv": []string{"pwd"}, "cwd": "~/work/sub", "timeout_seconds": 20}); out.Stdout != s.work+"/sub\n" || strings.Contains(out.Warning, "lowered") {
		t.Errorf("%+v", out)
	}
	for want, background := range map[string]bool{"20": false, "30": true} {
		out := s.must("exec", object{"argv": []string{"echo"}, "timeout_seconds": 99, "background": background})
		if !strings.Contains(out.Warning, "timeout_seconds was lowered to the maximum of "+want) {
			t.Errorf("%+v", out)
		}
	}
	job := s.must("exec", object{"argv": []string{"sh", "-c", "echo up; exec sleep 999"}, "background": true}).Job
	if out := s.must("job_read", object{"job": job, "wait_seconds": 99}); !strings.Contains(out.Warning, "wait_seconds was lowered") {
		t.Errorf("%+v", out)
	}
	for want, refusal := range map[string]string{
		"not a folder inside":         s.call("exec", object{"argv": []string{"pwd"}, "cwd": "~"}, nil),
		`such as "j1"`:                s.call("job_read", object{"job": 1}, nil),
		"not as text that holds JSON": s.call("exec", object{"argv": `["pwd"]`}, nil),
	} {
		if !strings.Contains(refusal, want) {
			t.Errorf("%q is missing from %q", want, refusal)
		}
	}
}
