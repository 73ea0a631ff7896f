package wrapper_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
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

	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func TestEverySpawnPathGivesTheSameEnvironment(t *testing.T) {
	tools := filepath.Dir(need(t, "env"))
	file := write(t, filepath.Join(t.TempDir(), "m.toml"), fmt.Sprintf("path = [%q]\n[profiles.p]\nallow = ['HOME']\nset = { N = 1 }", tools))
	w, err := wrapper.Load(file, "p")
	if err != nil {
		t.Fatal(err)
	}
	out, err := wrapper.Command(t.Context(), "env", "-0").Output()
	if wantEnv(t, out, "LC_ALL=C", "PATH="+hostPath); err != nil {
		t.Error(err)
	}

	decoys := t.TempDir()
	write(t, filepath.Join(decoys, "env"), "#!/bin/sh\necho decoy")
	want := []string{"HOME=/home/made-up", "LC_ALL=C", "N=1", "PATH=" + tools}
	for _, callerPath := range []string{decoys, "/nowhere"} { // exec.Command finds the decoy, or nothing
		t.Setenv("PATH", callerPath)
		adopted, literal := exec.Command("env", "-0"), &exec.Cmd{Path: "env", Args: []string{"env", "-0"}, Env: []string{"OLD=1"}}
		if err := errors.Join(w.Apply(adopted), w.Apply(literal)); err != nil {
			t.Fatal(err)
		}
		for _, cmd := range []*exec.Cmd{w.Command(t.Context(), "env", "-0"), adopted, literal} {
			out, err := cmd.Output()
			if wantEnv(t, out, want...); err != nil {
				t.Error(err)
			}
		}
		wantEnv(t, run(t, w, wrapper.Request{Argv: []string{"env", "-0"}}).Stdout, want...)
	}
}

func TestAnEmptyEnvironmentIsNotInherited(t *testing.T) {
	w, _ := wrapper.Open(wrapper.Options{Environ: []string{}, Keys: keys{"locale": "inherit"}})
	out, err := w.Command(t.Context(), need(t, "env")).Output()
	if result := run(t, w, wrapper.Request{Argv: []string{need(t, "env")}}); err != nil || len(out)+len(result.Stdout) > 0 {
		t.Errorf("%q %q %v", out, result.Stdout, err)
	}
	wantError(t, w.Command(t.Context(), "env").Run(), 127, "has no PATH")
}

func TestLookup(t *testing.T) {
	first, second := t.TempDir(), t.TempDir()
	write(t, filepath.Join(second, "tool"), "#!/bin/sh\necho second")
	for _, name := range []string{"tool", "plain"} {
		if err := os.WriteFile(filepath.Join(first, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	w := open(t, keys{"path": []string{first, second}})
	if out, err := w.Command(t.Context(), "tool").Output(); string(out) != "second\n" {
		t.Errorf("got %q, %v", out, err)
	}
	if err := w.Command(t.Context(), "plain").Run(); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
	t.Chdir(second)
	t.Setenv("PATH", ":.:../"+filepath.Base(second))
	if err := wrapper.Command(t.Context(), "tool").Run(); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("a relative PATH entry was searched: %v", err)
	}
}

func TestApplyKeepsAnExplicitPathAndAnotherError(t *testing.T) {
	w := open(t, nil)
	cmd := &exec.Cmd{Path: "/bin/sh", Args: []string{"alias", "-c", "echo $0"}}
	if err := w.Apply(cmd); err != nil {
		t.Fatal(err)
	}
	if out, err := cmd.Output(); string(out) != "alias\n" {
		t.Errorf("got %q, %v", out, err)
	}
	wantError(t, w.Apply(cmd), 125, "already started")
	wantError(t, w.Apply(nil), 125, "is nil")
	if cmd := (&exec.Cmd{Path: "/bin/sh", Err: fs.ErrInvalid}); !errors.Is(w.Apply(cmd), fs.ErrInvalid) {
		t.Error("the caller's own error was lost")
	}
}

func TestApplyRefusesWhatACmdCannotCarry(t *testing.T) {
	for key, value := range (keys{
		"timeout": "1s", "kill_after": "1s", "inhibit": "sleep", "home": "scratch", "shield": "required", "runner": "systemd",
		"stdin_file": "/f", "stdin_credential": "c", "keep_fd": []string{"7"}, "ignore_signal": []string{"PIPE"},
	}) {
		cmd := exec.Command("true")
		wantError(t, open(t, keys{key: value}).Apply(cmd), 125, key+", which an exec.Cmd cannot carry (hint: use Wrapper.Run)")
		if cmd.Start() == nil {
			t.Errorf("%s: the Cmd started all the same", key)
		}
	}
	if err := open(t, nil, "agent").Command(t.Context(), "true").Run(); err != nil {
		t.Errorf("shield auto: %v", err)
	}
}

func TestInheritedDescriptorsAreClosed(t *testing.T) {
	fd, err := syscall.Open(write(t, filepath.Join(t.TempDir(), "f"), "disk"), syscall.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	list := []string{"sh", "-c", "ls /proc/$$/fd; :"}
	out, err := wrapper.Command(t.Context(), list[0], list[1:]...).Output()
	if result := run(t, open(t, nil), wrapper.Request{Argv: list}); string(out) != "0\n1\n2\n" || string(result.Stdout) != string(out) {
		t.Errorf("Command: %q, %v; Run: %q", out, err, result.Stdout)
	}
	kept := run(t, open(t, keys{"keep_fd": []string{strconv.Itoa(fd)}}), wrapper.Request{Argv: []string{"cat", fmt.Sprint("/proc/self/fd/", fd)}})
	if string(kept.Stdout) != "disk" {
		t.Errorf("keep_fd: %+v", kept)
	}
}

func TestTooLargeForExec(t *testing.T) {
	t.Setenv("FITS", strings.Repeat("c", 32*os.Getpagesize()-len("FITS=")-1))
	if err := open(t, keys{"allow": []string{"FITS"}}).Command(t.Context(), "true").Run(); err != nil {
		t.Errorf("the largest variable that fits: %v", err)
	}
	t.Setenv("FITS", os.Getenv("FITS")+"c")
	wantError(t, open(t, keys{"allow": []string{"FITS"}}).Command(t.Context(), "true").Run(), 125, `variable "FITS"`)

	many := map[string]string{"LARGEST": strings.Repeat("canary", 20_000)}
	for i := range 70 {
		many[fmt.Sprint("V", i)] = strings.Repeat("v", 100_000)
	}
	wantError(t, open(t, keys{"set": many}).Command(t.Context(), "true").Run(), 125, `variable "LARGEST"`)
}

func TestExplainEqualsWhatTheChildSees(t *testing.T) {
	env := need(t, "env")
	name := rapid.SampledFrom(strings.Fields("A AB HOME home PATH LC_ALL TERM A_TOKEN LD_X HERMEX_EXE PWD é"))
	rapid.Check(t, func(r *rapid.T) {
		environ := []string{}
		for _, n := range rapid.SliceOf(name).Draw(r, "environ") {
			if environ = append(environ, n+"=canary"); n == "PATH" || n == "LC_ALL" {
				environ[len(environ)-1] = n + "=shown"
			}
		}
		w, err := wrapper.Open(wrapper.Options{
			Environ:  environ,
			Profiles: rapid.SliceOfN(rapid.SampledFrom([]string{"agent", "code", "utf8", "terminal"}), 0, 2).Draw(r, "profiles"),
			Keys: keys{
				"allow": rapid.SliceOfN(rapid.OneOf(name, rapid.SampledFrom([]string{"*", "A*"})), 0, 3).Draw(r, "allow"),
				"home":  rapid.SampledFrom([]string{"", "scratch"}).Draw(r, "home"),
			},
		})
		if err != nil {
			r.Fatal(err)
		}
		req := wrapper.Request{Argv: []string{env, "-0"}, Env: rapid.MapOfN(rapid.SampledFrom([]string{"A", "LD_X"}), rapid.Just("canary"), 0, 1).Draw(r, "env")}
		e, refusal := w.Explain(req)
		result, err := w.Run(t.Context(), req)
		if text := fmt.Sprint(e, refusal, err); strings.Contains(text, "canary") || fmt.Sprint(refusal) != fmt.Sprint(err) {
			r.Fatalf("%s", text)
		}
		if err != nil {
			return
		}
		var told, seen []string
		for _, d := range e.Variables {
			if d.Action != policy.Dropped {
				told = append(told, d.Name)
			}
		}
		for entry := range strings.FieldsFuncSeq(string(result.Stdout), func(r rune) bool { return r == 0 }) {
			seen = append(seen, entry[:strings.IndexByte(entry, '=')])
		}
		if !slices.Equal(told, seen) {
			r.Fatalf("explain says %q, the child sees %q", told, seen)
		}
	})
}

func TestAWrapperIsSharedAndChangesNothingOfItsCaller(t *testing.T) {
	before := os.Environ()
	allow, set, untrusted := []string{"HOME"}, map[string]string{"S": "1"}, map[string]string{"U": "2"}
	argv := append(make([]string, 0, 8), "env", "-0")
	w := open(t, keys{"allow": allow, "set": set, "settable": []string{"U"}})
	allow[0], set["S"] = "API_KEY", "changed later"

	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			result, err := w.Run(t.Context(), wrapper.Request{Argv: argv, Env: untrusted})
			out, commandErr := w.Command(t.Context(), argv[0], argv[1:]...).Output()
			if err := errors.Join(err, commandErr); err != nil {
				t.Error(err)
				return
			}
			wantEnv(t, result.Stdout, "HOME=/home/made-up", "LC_ALL=C", "PATH="+hostPath, "S=1", "U=2")
			wantEnv(t, out, "HOME=/home/made-up", "LC_ALL=C", "PATH="+hostPath, "S=1")
		})
	}
	group.Wait()
	if !slices.Equal(before, os.Environ()) || !maps.Equal(untrusted, map[string]string{"U": "2"}) || strings.Join(argv[:8], "") != "env-0" {
		t.Error("the caller's data was changed")
	}
}
