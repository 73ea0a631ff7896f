package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func startWithJobs(t *testing.T, flags ...string) *server {
	return start(t, append([]string{"--enable-jobs", "--enable-sh"}, flags...)...)
}

// must calls a tool that may not refuse.
func (s *server) must(tool string, arguments object) (out output) {
	s.t.Helper()
	if refusal := s.call(tool, arguments, &out); refusal != "" {
		s.t.Errorf("%s %v: %s", tool, arguments, refusal)
	}
	return out
}

func (s *server) job(script string) string {
	s.t.Helper()
	return s.must("exec", object{"sh": script, "background": true}).Job
}

func (s *server) toTheEnd(job string) output {
	s.t.Helper()
	return s.must("job_read", object{"job": job, "until_exit": true})
}

// kilobytes reads a line of a process's status.
func kilobytes(pid int, field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	n, _ := strconv.Atoi(string(regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]))
	return n
}

func TestAJobIsReadWrittenListedAndStopped(t *testing.T) {
	t.Parallel()
	s := startWithJobs(t)
	job := s.job(`echo out; echo err >&2; while read line; do echo "got $line"; done; echo end; sleep 999`)
	if out := s.must("job_read", object{"job": job, "until": "err"}); out.Stdout != "out\n" || out.Stderr != "err\n" || !*out.Running || out.ExitCode != nil {
		t.Errorf("%+v", out)
	}
	if out := s.must("job_read", object{"job": job, "wait_seconds": 0.05}); out.Stdout+out.Stderr != "" || !*out.Running {
		t.Errorf("nothing is new, but: %+v", out)
	}
	if out := s.must("job_read", object{"job": job, "until": "got", "wait_seconds": 0.05}); !strings.Contains(out.Warning, "wait ended before") {
		t.Errorf("%+v", out)
	}
	s.must("job_write", object{"job": job, "text": "a\n"})
	s.must("job_write", object{"job": job, "text": "b\n", "eof": true})
	if out := s.must("job_read", object{"job": job, "until": "end"}); out.Stdout != "got a\ngot b\nend\n" || out.Warning != "" {
		t.Errorf("%+v", out)
	}
	if refusal := s.call("job_write", object{"job": job, "text": "c"}, nil); !strings.Contains(refusal, "input is closed") {
		t.Error(refusal)
	}
	second := s.must("exec", object{"argv": []string{"wc", "-c"}, "stdin": "12345", "background": true}).Job
	if out := s.toTheEnd(second); out.Stdout != "5\n" || *out.Running || *out.ExitCode != 0 {
		t.Errorf("%+v", out)
	}
	var list listing
	if s.call("job_list", nil, &list); len(list.Jobs) != 2 || !list.Jobs[0].Running || list.Jobs[1].Command != "wc -c" || *list.Jobs[1].ExitCode != 0 {
		t.Errorf("%+v", list)
	}
	for range 2 {
		if out := s.must("job_stop", object{"job": job}); *out.Running || out.Signal != "SIGTERM" || out.TimedOut {
			t.Errorf("%+v", out)
		}
	}
	for _, c := range []struct {
		tool      string
		arguments object
		want      string
	}{
		{"job_write", object{"job": job, "text": "x"}, "has ended"},
		{"job_write", object{"job": job}, "nothing to write"},
		{"job_read", object{"job": "canary"}, "no such job"},
		{"job_read", object{"job": job, "wait_seconds": -1}, "negative"},
		{"job_stop", object{}, "job is missing"},
		{"exec", object{"argv": []string{"nonesuch"}, "background": true}, "is not on the profile's PATH"},
		{"exec", object{"sh": "true", "argv": []string{"true"}, "tty": true}, "more than one thing"},
		{"exec", object{"sh": "true", "tty": true, "cwd": ".."}, "not a folder inside"},
		{"exec", object{"sh": "true", "tty": true, "env": object{"LD_PRELOAD": "canary"}}, "LD_PRELOAD"},
	} {
		if refusal := s.call(c.tool, c.arguments, new(output)); !strings.Contains(refusal, c.want) || strings.Contains(refusal, "canary") {
			t.Errorf("%s %v: %q", c.tool, c.arguments, refusal)
		}
	}
}

func TestATerminalTakesAPasswordAndCtrlC(t *testing.T) {
	t.Parallel()
	s := startWithJobs(t)
	const script = `stty -echo; printf '\033[1mPassword:\033[0m '; read p </dev/tty; echo "${#p} $TERM $PAGER" >&2; exec sleep 999`
	job := s.must("exec", object{"sh": script, "tty": true}).Job
	if out := s.must("job_read", object{"job": job, "until": "Password: "}); out.Stdout != "Password: " {
		t.Errorf("%+v", out)
	}
	s.must("job_write", object{"job": job, "text": "sesame\n"})
	if out := s.must("job_read", object{"job": job, "until": "\n"}); out.Stdout != "6 dumb cat\n" {
		t.Errorf("%+v", out)
	}
	s.must("job_write", object{"job": job, "text": "\x03"})
	if out := s.toTheEnd(job); out.Signal != "SIGINT" {
		t.Errorf("%+v", out)
	}

	job = s.must("exec", object{"argv": []string{"wc", "-c"}, "tty": true, "stdin": "ab\n"}).Job
	s.must("job_write", object{"job": job, "text": "cd", "eof": true})
	if out := s.toTheEnd(job); !strings.HasSuffix(out.Stdout, "5\n") {
		t.Errorf("%+v", out)
	}
}

func TestAJobHasTheProfileOfACall(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	s := startWithJobs(t, "--secret", "TOKEN=file:~/key", "--redact")
	script := fmt.Sprintf(`exec 2>&1; echo "$TOKEN"; cat /proc/%d/environ; env | cut -d= -f1 | grep -vx '_\|SHLVL\|OLDPWD' | sort | xargs`, s.parent.Process.Pid)
	const context = "HERMEX_AGENT_WORKSPACE HERMEX_EXE HERMEX_EXEC_TIME HERMEX_EXEC_TIMEOUT HERMEX_SERVICE_NAME HOME"
	head := fmt.Sprintf("[redacted:TOKEN]\ncat: /proc/%d/environ: Permission denied\n", s.parent.Process.Pid)
	for way, want := range map[string]string{
		"background": head + "EDITOR GIT_EDITOR " + context + " PATH PWD TMPDIR TOKEN\n",
		"tty":        head + "EDITOR GIT_EDITOR GIT_PAGER " + context + " PAGER PATH PWD TERM TMPDIR TOKEN\n",
	} {
		if out := s.toTheEnd(s.must("exec", object{"sh": script, way: true}).Job); out.Stdout != want || !out.Shielded {
			t.Errorf("%s: %+v", way, out)
		}
	}
}

func TestJobsAreBounded(t *testing.T) {
	t.Parallel()
	s := startWithJobs(t, "--max-jobs", "2", "--max-output", "10", "--max-concurrent", "1")
	if out := s.toTheEnd(s.job("seq 100000")); out.Stdout != "1\n2\n3\n[588885 bytes cut]\n0000\n" || !out.Cut {
		t.Errorf("%+v", out)
	}
	deaf, _ := s.job("sleep 999"), s.job("sleep 999")
	if _, refusal := s.exec(object{"sh": "touch started", "background": true}); !strings.Contains(refusal, "job_stop") {
		t.Errorf("a third job: %q", refusal)
	}
	if out := s.must("exec", argv("ls")); out.Stdout != "out\nsub\n" {
		t.Errorf("jobs keep a call from running, or a refused one ran: %+v", out)
	}
	if out := s.must("job_write", object{"job": deaf, "text": strings.Repeat("x", 2<<20)}); !strings.Contains(out.Warning, "not read all") {
		t.Errorf("%+v", out)
	}
	s.must("job_stop", object{"job": deaf})
	s.job("true")

	s = startWithJobs(t, "--max-job-time", "1s")
	if out := s.toTheEnd(s.must("exec", object{"sh": "echo so far; sleep 999", "background": true, "timeout_seconds": 999}).Job); !out.TimedOut || out.Stdout != "so far\n" {
		t.Errorf("%+v", out)
	}
}

func TestAJobLastsAsLongAsWhatItStarted(t *testing.T) {
	t.Parallel()
	s := startWithJobs(t, "--kill-after", "10ms")
	job := s.job("setsid sleep 999 & echo $! >daemon")
	daemon := s.readPid(s.work + "/daemon")
	testkit.Eventually(t, "a word about the command's exit", func() bool {
		return strings.Contains(s.must("job_read", object{"job": job, "wait_seconds": 0.1}).Warning, "the command has exited")
	})
	if testkit.State(daemon) == "" {
		t.Error("the daemon was ended")
	}
	if out := s.must("job_stop", object{"job": job}); *out.Running || testkit.State(daemon) != "" || strings.Contains(out.Warning, "background") {
		t.Errorf("%+v", out)
	}
}

func TestACancelledReadLosesNoOutput(t *testing.T) {
	t.Parallel()
	w := dial(t, "--enable-jobs")
	w.send(strings.Replace(shellCall(1, "echo kept; sleep 999"), `"sh":`, `"background":true,"sh":`, 1))
	job := regexp.MustCompile(`"job":"[^"]+"`).FindString(w.afterProgress(`"id":1,"result"`))
	const read = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{%s"name":"job_read","arguments":{%s}}}`
	// A cancelled call gets no answer, but its batch is answered only when it has ended.
	w.send("[" + fmt.Sprintf(read, 2, `"_meta":{"progressToken":"p"},`, job+`,"until_exit":true`) + "," + ping(3) + "]")
	w.afterProgress(` s: kept"`)
	w.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
	w.afterProgress(`"id":3,"result"`)
	w.send(fmt.Sprintf(read, 4, "", job))
	w.expect(`"id":4,"result"`, `"stdout":"kept\n"`)
}

func TestJobsEndWithTheServer(t *testing.T) {
	t.Parallel()
	manifest := t.TempDir() + "/m.toml"
	if err := os.WriteFile(manifest, []byte("[profiles.keep]\nuse = ['agent']\nleftovers = 'keep'\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, signal := range []syscall.Signal{0, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGKILL} {
		s := startWithJobs(t, "-m", manifest, "-p", "keep", "--kill-after", "100ms")
		pids := []int{s.pid}
		for _, way := range []string{"background", "tty"} {
			s.must("exec", object{"sh": "trap '' TERM HUP; setsid sleep 999 & echo $! >" + way, way: true})
			pids = append(pids, s.readPid(s.work+"/"+way))
		}
		if signal == 0 {
			_ = s.stdin.Close()
		}
		_ = syscall.Kill(s.pid, signal)
		for _, pid := range pids {
			testkit.Eventually(t, fmt.Sprint("all is gone after ", signal), func() bool { return testkit.State(pid) == "" })
		}
	}
}

func TestHundredsOfJobsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	s := startWithJobs(t, "--max-output", "16384", "--max-jobs", "25")
	round := func(jobs int) {
		var group sync.WaitGroup
		for worker := range 25 {
			group.Go(func() {
				for range jobs / 25 {
					// Each holds a large request, which would show if it were kept.
					call := object{"sh": "setsid sleep 999 & seq 5000; echo $!. #" + strings.Repeat("x", 60<<10), "background": true, "tty": worker%2 == 0}
					if worker%2 == 0 {
						call["sh"] = "trap '' HUP;" + call["sh"].(string)
					}
					job := s.must("exec", call).Job
					lines := strings.Fields(s.must("job_read", object{"job": job, "until": "."}).Stdout)
					daemon, _ := strconv.Atoi(strings.TrimSuffix(lines[len(lines)-1], "."))
					if out := s.must("job_stop", object{"job": job}); *out.Running || daemon == 0 || testkit.State(daemon) != "" {
						t.Errorf("%s has left %d: %+v", job, daemon, out)
					}
				}
			})
		}
		group.Wait()
	}
	round(50)
	descriptors, memory := s.descriptors(), kilobytes(s.pid, "RssAnon")
	more := map[bool]int{true: 450, false: 100}[testkit.Thorough()]
	round(more)
	var list listing
	testkit.Eventually(t, "old jobs are forgotten", func() bool { s.call("job_list", nil, &list); return len(list.Jobs) == keptJobs })
	after := kilobytes(s.pid, "RssAnon")
	t.Logf("after 50 and %d jobs: %d and %d descriptors, %d and %d KiB", 50+more, descriptors, s.descriptors(), memory, after)
	if s.descriptors() != descriptors || s.children() != "" || after > 2*memory {
		t.Errorf("the processes %q are left, or the figures above have grown", s.children())
	}
	if refusal := s.call("job_read", object{"job": "j1"}, nil); !strings.Contains(refusal, "only the last 64") {
		t.Error(refusal)
	}
}
