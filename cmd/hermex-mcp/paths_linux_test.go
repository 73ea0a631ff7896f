package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// needSealed asks the host, not hermex, so that a fault in hermex cannot pass for a host that lacks something.
func needSealed(t *testing.T) {
	t.Helper()
	needLandlock(t)
	probe := exec.Command(testkit.Need(t, "unshare"), "--map-root-user", "--mount", "true")
	if probe.Env = []string{"PATH=" + testkit.Path}; probe.Run() != nil {
		testkit.Lacks(t, "user namespaces")
	}
}

// plant writes files below a folder.
func plant(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCallsAndJobsHonourPaths(t *testing.T) {
	needSealed(t)
	// The script runs in work/sub, so a rule that followed cwd would protect the wrong private and notes.
	const script = `exec 2>/dev/null
		for f in ../.env .env ../private private ~/.aws/credentials ~/.npmrc ~/token; do grep -q canary $f && printf 'reads %s\n' ${f##$HOME/}; done
		for f in ../new new ../notes notes ../.git/hooks/new ~/new ~/shared/new; do (echo >>$f) && printf 'writes %s\n' ${f##$HOME/}; done; :`
	const (
		open = "reads ../.env reads .env reads ../private reads private reads .aws/credentials reads .npmrc reads token " +
			"writes ../new writes new writes ../notes writes notes writes ../.git/hooks/new writes new writes shared/new"
		sealed = "reads private reads .npmrc writes ../new writes new writes notes writes shared/new"
	)
	eachUser(t, func(t *testing.T, u user) {
		for want, flags := range map[string]string{
			open:   "-p agent",
			sealed: "-p sealed --hide private --read-only notes --read-only ~/.npmrc --writable ~/shared",
		} {
			s := prepare(t)
			files := map[string]string{}
			for _, name := range strings.Fields("work/.env work/sub/.env work/private work/sub/private work/notes work/sub/notes work/.git/hooks/old .aws/credentials .npmrc token shared/old") {
				files[name] = "canary\n"
			}
			plant(t, s.root, files)
			s.user = u
			s.start(append(strings.Fields(flags), "--enable-sh", "--enable-jobs", "--secret", "TOKEN=file:~/token")...)
			for _, way := range []string{"call", "background", "tty"} {
				out := s.must("exec", object{"sh": script, "cwd": "sub", "background": way == "background", "tty": way == "tty"})
				if way != "call" {
					out = s.toTheEnd(out.Job)
				}
				if got := strings.Join(strings.Fields(out.Stdout), " "); got != want || !out.Shielded || out.Warning != "" {
					t.Errorf("%s, %s:\n got %s\nwant %s\n%+v", flags, way, got, want, out)
				}
			}
		}
	})
}

func TestPathsAreFoundAgainForEachCall(t *testing.T) {
	t.Parallel()
	needSealed(t)
	s := start(t, "-p", "sealed", "--hide", "vault")
	plant(t, s.work, map[string]string{"sub/.env": "canary", "sub/plain": "plain", "vault/inner/key": "canary"})
	if out := s.must("exec", argv("cat", "sub/.env", "sub/plain")); out.Stdout != "plain" {
		t.Errorf("%+v", out)
	}
	for _, cwd := range []string{"vault", "vault/inner"} {
		if out, refusal := s.exec(object{"argv": []string{"grep", "-r", "canary"}, "cwd": cwd}); out.Stdout != "" || strings.Contains(refusal, "canary") {
			t.Errorf("%s: %+v %s", cwd, out, refusal)
		}
	}
}

func TestACallSaysWhereAProtectionWasInItsWay(t *testing.T) {
	t.Parallel()
	needSealed(t)
	testkit.Need(t, "git")
	s := start(t, "-p", "sealed")
	git := exec.Command("sh", "-ec", "git init -q; mkdir .vscode; echo >.vscode/s; git add -A")
	if git.Dir, git.Env = s.work, []string{"PATH=" + testkit.Path}; git.Run() != nil {
		t.Fatal("git failed")
	}
	if out := s.must("exec", argv("git", "status")); out.Warning != "" {
		t.Errorf("%+v", out)
	}
	if out := s.must("exec", argv("git", "rm", "-rf", ".vscode")); !strings.Contains(out.Warning, "git cannot change what is protected") {
		t.Errorf("%+v", out)
	}
}

func TestTheDescriptionTellsWhatIsHidden(t *testing.T) {
	t.Parallel()
	needSealed(t)
	s := prepare(t)
	files := map[string]string{".aws/credentials": "canary", "work/.env": "canary", "work/.git/hooks/x": ""}
	plant(t, s.root, files)
	flags := []string{"-p", "sealed", "--enable-sh", "--enable-jobs"}
	got := s.start(flags...).description()
	for _, want := range []string{"Hidden, so their content is not the real one: ./.env, ~/.aws, ", "Read-only: ./.git/hooks, ", "Writable: ., /tmp, /var/tmp", "A new file such as .env.local is hidden too", "ask the user"} {
		if !strings.Contains(got, want) || strings.Contains(got, "canary") {
			t.Errorf("%q is missing from, or a value is in: %s", want, got)
		}
	}

	s = prepare(t)
	for _, letter := range "abcdefghijklmnopqrstuvwxyz" {
		name := strings.Repeat(string(letter), 20)
		files["work/"+name+"/.env"], files["work/"+name+"/.git/config"] = "", ""
		flags = append(flags, "--set", name+"=1", "--secret", name+"_KEY=file:~/key", "--writable", "work/"+name)
	}
	plant(t, s.root, files)
	if got := s.start(flags...).description(); len(got) > 2048 || !strings.Contains(got, " more.") {
		t.Errorf("a client would cut these %d bytes: %s", len(got), got)
	}
}

func TestASessionUnderPrivate(t *testing.T) {
	needSealed(t)
	eachUser(t, func(t *testing.T, u user) {
		s := prepare(t)
		plant(t, s.root, map[string]string{"notes": "canary\n", "work/prod.env": "canary\n"})
		s.user = u
		s.start("-p", "private", "--enable-sh", "--enable-jobs")
		first := s.must("exec", object{"sh": `grep -rs canary ~; echo a >/tmp/a; echo b >/var/tmp/b; echo c >~/c; echo >.mcp.json`})
		if first.Stdout != "" || !strings.Contains(first.Warning, "watched paths have changed: .mcp.json (new)") {
			t.Errorf("%+v", first)
		}
		if out := s.toTheEnd(s.job(`cat /tmp/a /var/tmp/b ~/c`)); out.Stdout != "a\nb\nc\n" || out.Warning != "" {
			t.Errorf("%+v", out)
		}
		if text := s.description(); !strings.Contains(text, "Your own, writable and kept between calls: ") || !strings.Contains(text, "/tmp is lost") || len(text) > 2048 {
			t.Error(text)
		}
	})
}
