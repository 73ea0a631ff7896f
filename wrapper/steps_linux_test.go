package wrapper_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper"
)

func needPaths(t *testing.T) {
	if _, err := open(t, keys{"hide": []string{"/nowhere"}}).Explain(wrapper.Request{}); err != nil {
		lacks(t, "namespaces: "+err.Error())
	}
}

func TestAFailedProbeIsNotRemembered(t *testing.T) {
	if e, _ := open(t, nil, "code").Explain(wrapper.Request{}); e.Shield != "on" {
		lacks(t, "Landlock")
	}
	host := build(t, "./testdata/limited")
	if err := os.Chmod(filepath.Dir(filepath.Dir(host)), 0o755); err != nil {
		t.Fatal(err)
	}
	const recovers = "refused\nshielded: true\n"
	for trouble, want := range map[string]string{"processes": recovers, "descriptors": recovers, "reaper": "shielded: true\n"} {
		cmd := exec.Command(host, trouble)
		if cmd.Env, cmd.Dir = []string{"PATH=/usr/bin:/bin"}, "/"; os.Getuid() == 0 { // root has no limit on processes
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		}
		if out, err := cmd.CombinedOutput(); string(out) != want {
			t.Errorf("%s: got %q, %v; want %q", trouble, out, err, want)
		}
	}
}

// Each of these refusals can be known without the secret, some only once a file or a pipe has been read.
func TestNobodyTypesAPassphraseForALaunchThatIsRefused(t *testing.T) {
	needPaths(t)
	dir, sh := t.TempDir(), wrapper.Request{Sh: "true"}
	asked := dir + "/asked"
	asks := sources{"A": {Command: []string{"sh", "-c", `: >"$0"; echo made-up`, asked}}}
	and := func(name string, source sources) sources { source[name] = asks["A"]; return source }
	fifo := func(content string) string {
		file := filepath.Join(t.TempDir(), "fifo")
		if err := unix.Mkfifo(file, 0o600); err != nil {
			t.Fatal(err)
		}
		go func() { _ = os.WriteFile(file, []byte(content), 0) }() // a failure shows in the refusal
		return file
	}
	for want, c := range map[string]struct {
		keys keys
		req  wrapper.Request
	}{
		"not on the profile's PATH": {keys{}, wrapper.Request{Argv: []string{"nonesuch"}}},
		"cannot work in":            {keys{}, wrapper.Request{Sh: "true", Dir: "/nowhere"}},
		`refusing to set "B"`:       {keys{}, wrapper.Request{Sh: "true", Env: map[string]string{"B": "1"}}},
		"holds the secret":          {keys{}, wrapper.Request{Sh: "echo canary", Secret: wrapper.NewSecret([]byte("canary"))}},
		"was not inherited":         {keys{"keep_fd": []int{999}}, sh},
		"which is hidden":           {keys{"hide": []string{dir + "/tool"}}, wrapper.Request{Argv: []string{write(t, dir+"/tool", "#!/bin/sh")}}},
		"has not set: LATER":        {keys{"need": []string{"LATER"}, "env_file": []string{write(t, dir+"/env", "B=1")}}, sh},
		"has not set: PIPED":        {keys{"need": []string{"PIPED"}, "env_file": []string{fifo("B=1")}}, sh},
		`"sh" is not on`:            {keys{"env_file": []string{write(t, dir+"/path", "PATH=/nowhere")}}, sh},
		"it is empty":               {keys{"secrets": and("A", sources{"Z": {File: write(t, dir+"/empty", "")}})}, sh},
		`"nonesuch" is not`:         {keys{"secrets": and("A", sources{"Z": {Command: []string{"nonesuch"}}})}, sh},
		"ends in CRLF":              {keys{}, wrapper.Request{Argv: []string{write(t, dir+"/crlf", "#!/bin/sh\r\n")}}},
		`"/no/such" is missing`:     {keys{"secrets": and("A", sources{"Z": {Command: []string{write(t, dir+"/script", "#!/no/such\n")}}})}, sh},
		"argument 0 holds":          {keys{}, wrapper.Request{Argv: []string{"canary"}, Secret: wrapper.NewSecret([]byte("canary"))}},
		"nil, empty or wiped":       {keys{}, wrapper.Request{Sh: "true", SecretFiles: []*wrapper.Secret{wrapper.NewSecret(nil)}}},
		"has that name":             {keys{"home": "scratch", "secrets": and("HOME", sources{})}, sh},
		"secret in /nowhere":        {keys{"stdin_file": "/nowhere"}, sh},
	} {
		if c.keys["secrets"] == nil {
			c.keys["secrets"] = asks
		}
		if _, err := open(t, c.keys).Run(t.Context(), c.req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
		if os.Remove(asked) == nil {
			t.Errorf("%s: the secret's command has run", want)
		}
	}
	if run(t, open(t, keys{"secrets": asks}), sh); os.Remove(asked) != nil {
		t.Error("the command leaves no trace, so this test cannot see it run")
	}
}

// binfmt_misc can run a text file without a #! line, so only the kernel can refuse one.
func TestARehearsalLeavesAnUnknownFormatToTheKernel(t *testing.T) {
	dir := t.TempDir()
	asks, text := []string{"sh", "-c", `: >"$0"; echo made-up`, dir + "/asked"}, write(t, dir+"/text", "true\n")
	for program, secrets := range map[string]sources{text: {"A": {Command: asks}}, "true": {"A": {Command: asks}, "Z": {Command: []string{text}}}} {
		_, err := open(t, keys{"secrets": secrets}).Run(t.Context(), wrapper.Request{Argv: []string{program}})
		if os.Remove(dir+"/asked") != nil || !errors.Is(err, syscall.ENOEXEC) && !strings.Contains(fmt.Sprint(err), "exec format error") {
			t.Errorf("%s was refused before the kernel saw it, or not at all: %v", program, err)
		}
	}
}

func TestWhatASecretsCommandWritesIsHiddenToo(t *testing.T) {
	needPaths(t)
	for _, profile := range []string{"agent", "sealed"} {
		home := t.TempDir()
		t.Setenv("HOME", home)
		login := sources{"A": {Command: []string{"sh", "-c", `echo canary | tee ~/.vault-token >"$0"; echo made-up`, home + "/work/.env"}}}
		if err := os.Mkdir(home+"/work", 0o700); err != nil {
			t.Fatal(err)
		}
		result := run(t, open(t, keys{"secrets": login, "dir": home + "/work"}, profile), wrapper.Request{Sh: "cat ~/.vault-token .env; echo ${#A}"})
		if want := map[string]string{"agent": "canary\ncanary\n7\n", "sealed": "7\n"}[profile]; string(result.Stdout) != want {
			t.Errorf("%s: got %q, want %q", profile, result.Stdout, want)
		}
	}
}

func TestARefusedLaunchLeavesNoFolder(t *testing.T) {
	needPaths(t)
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("TMPDIR", home)
	for _, k := range []keys{{"dir": "/tmp"}, {"dir": "/tmp", "home": "scratch"}} {
		_, err := open(t, k, "sealed").Run(t.Context(), wrapper.Request{Argv: []string{"nonesuch"}})
		if left, _ := os.ReadDir(home); !errors.Is(err, exec.ErrNotFound) || len(left) > 0 {
			t.Errorf("%v leaves %v", err, left)
		}
	}
}

func TestAnErrorSaysWhetherTheRequestIsAtFault(t *testing.T) {
	sh := wrapper.Request{Sh: "true"}
	for _, c := range []struct {
		keys      keys
		req       wrapper.Request
		ofRequest bool
	}{
		{nil, wrapper.Request{}, true},
		{nil, wrapper.Request{Argv: []string{"nonesuch"}}, true},
		{nil, wrapper.Request{Argv: []string{write(t, t.TempDir()+"/text", "echo\n")}}, true},
		{nil, wrapper.Request{Sh: "true", Dir: "/nowhere"}, true},
		{nil, wrapper.Request{Sh: "true", Env: map[string]string{"A": "1"}}, true},
		{keys{"commands": []string{"true"}}, wrapper.Request{Argv: []string{"false"}}, true},
		{keys{"dir": "/nowhere"}, sh, false},
		{keys{"need": []string{"UNSET"}}, sh, false},
		{keys{"secrets": sources{"A": {File: "/nowhere"}}}, sh, false},
		{keys{"secrets": sources{"A": {Command: []string{"nonesuch"}}}}, sh, false},
	} {
		var e *wrapper.Error
		if _, err := open(t, c.keys).Run(t.Context(), c.req); !errors.As(err, &e) || e.OfRequest != c.ofRequest {
			t.Errorf("%v: OfRequest should be %v", err, c.ofRequest)
		}
	}
}

func TestStandardInputIsReadAfterTheSecretsCommands(t *testing.T) {
	file := write(t, t.TempDir()+"/key", "stale")
	w := open(t, keys{"stdin_file": file, "secrets": sources{"A": {Command: []string{"sh", "-c", `printf fresh >"$0"; echo made-up`, file}}}})
	if out, err := w.Output(t.Context(), wrapper.Request{Argv: []string{"cat"}}); string(out) != "fresh" {
		t.Errorf("got %q, %v", out, err)
	}
	if err := os.Truncate(file, 9<<20); err != nil {
		t.Fatal(err)
	}
	_, err := w.Prefetch(t.Context())
	wantError(t, err, 125, "8 MiB")
}

func TestARefusedCmdThatIsStartedAnywayGetsNothing(t *testing.T) {
	inherit(t, "canary", 7)
	cmd := open(t, keys{"timeout": "1m"}).Command(t.Context(), "/bin/sh", "-c", "cd /proc/$$; read -r all <environ; cd fd; echo $all [4-9]")
	cmd.Err = nil
	if out, err := cmd.Output(); string(out) != "[4-9]\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestAFailedExecLeavesTheEnvironment(t *testing.T) {
	before := os.Environ()
	wantError(t, open(t, keys{"timeout": "1m"}).Exec(wrapper.Request{Argv: []string{"nonesuch"}}), 127, "nonesuch")
	if !slices.Equal(os.Environ(), before) {
		t.Errorf("it is now %q", os.Environ())
	}
}
