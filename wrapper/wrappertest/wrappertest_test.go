package wrappertest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/wrappertest"
)

// open makes a Wrapper on a machine that has no program at all.
func open(t *testing.T, keys map[string]any) *wrapper.Wrapper {
	t.Helper()
	w, err := wrapper.Open(wrapper.Options{Environ: []string{"PATH=nowhere", "API_KEY=canary"}, Keys: keys})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

var environment = []string{"LC_ALL=C", "PATH=nowhere"}

func TestScriptAndRecord(t *testing.T) {
	fake := wrappertest.New(t)
	fake.On("cryptsetup")
	fake.On("cryptsetup", "status").Reply(wrappertest.Reply{Stderr: "inactive", ExitCode: 4}, wrappertest.Reply{Stdout: "active"})
	w := fake.Attach(open(t, map[string]any{"inhibit": "sleep", "shield": "required", "runner": "systemd", "keep_fd": []int{99}}))

	var seen []string
	for _, req := range []wrapper.Request{
		{Argv: []string{"cryptsetup", "status"}},
		{Argv: []string{"cryptsetup", "open"}, Secret: wrapper.NewSecret([]byte("sesame"))},
		{Argv: []string{"cryptsetup", "status"}},
		{Argv: []string{"cryptsetup", "status"}},
	} {
		result, err := w.Run(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, fmt.Sprintf("%s%s %v", result.Stdout, result.Stderr, result.Err()))
	}
	if got := strings.Join(seen, "|"); got != "inactive cryptsetup: exit status 4: inactive| <nil>|active <nil>|active <nil>" {
		t.Errorf("got %s", got)
	}
	want := wrappertest.Launch{Argv: []string{"cryptsetup", "open"}, Env: environment, Stdin: "sesame"}
	if launches := fake.Launches(); len(launches) != 4 || !reflect.DeepEqual(launches[1], want) {
		t.Errorf("got %+v", launches)
	}
}

func TestCommandAndApply(t *testing.T) {
	fake, dir := wrappertest.New(t), t.TempDir()
	fake.On("btrfs").Reply(wrappertest.Reply{Stdout: "out", Stderr: "err", ExitCode: 3})
	w := fake.Attach(open(t, nil))
	made, adopted := w.Command(t.Context(), "btrfs", "-test.run=x", ""), exec.Command("btrfs", "-test.run=x", "")
	made.Dir, adopted.Dir = dir, dir
	if err := w.Apply(adopted); err != nil {
		t.Fatal(err)
	}
	for i, cmd := range []*exec.Cmd{made, adopted} {
		cmd.Stdin = strings.NewReader("in")
		out, err := cmd.Output()
		var exit *exec.ExitError
		if !errors.As(err, &exit) || exit.ExitCode() != 3 || string(out) != "out" || string(exit.Stderr) != "err" {
			t.Fatalf("%q, %v", out, err)
		}
		want := wrappertest.Launch{Argv: []string{"btrfs", "-test.run=x", ""}, Env: environment, Dir: dir, Stdin: "in"}
		if got := fake.Launches()[i]; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

func TestAChildThatHangs(t *testing.T) {
	fake := wrappertest.New(t)
	fake.On("server").Reply(wrappertest.Reply{Stdout: "up", Hang: true})
	w, req := fake.Attach(nil), wrapper.Request{Argv: []string{"server"}}
	p, err := w.Start(t.Context(), req)
	if err != nil || len(fake.Launches()) != 1 {
		t.Fatalf("%v, %v", err, fake.Launches())
	}
	p.Stop()
	if result, err := p.Wait(); err != nil || string(result.Stdout) != "up" || result.Err() == nil {
		t.Errorf("%+v, %v", result, err)
	}
	req.Timeout = time.Millisecond
	if result, err := w.Run(t.Context(), req); err != nil || !result.TimedOut {
		t.Errorf("%+v, %v", result, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if err := w.Command(ctx, "server").Run(); err == nil || ctx.Err() == nil {
		t.Errorf("the Cmd ended by itself: %v", err)
	}
}

func TestAPipelineAnOpenInputAndATerminal(t *testing.T) {
	fake := wrappertest.New(t)
	fake.On("seq").Reply(wrappertest.Reply{Stdout: "1\n"})
	fake.On("wc")
	fake.On("login").Reply(wrappertest.Reply{Hang: true})
	w := fake.Attach(nil)
	start := func(req wrapper.Request) *wrapper.Process {
		p, err := w.Start(t.Context(), req)
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	last := func() string { return fake.Launches()[len(fake.Launches())-1].Stdin }
	for range 200 {
		read, write, _ := os.Pipe()
		seq, wc := start(wrapper.Request{Argv: []string{"seq"}, Stdout: write}), start(wrapper.Request{Argv: []string{"wc"}, Stdin: read})
		read.Close()
		write.Close()
		if _, err := seq.Wait(); err != nil {
			t.Fatal(err)
		}
		if <-wc.Done(); last() != "1\n" {
			t.Fatalf("wc got %q", last())
		}
	}
	never, _ := io.Pipe()
	defer never.Close()
	<-start(wrapper.Request{Argv: []string{"wc"}, Stdin: never}).Done()

	login := start(wrapper.Request{Argv: []string{"login"}, TTY: true})
	defer login.Stop()
	if fmt.Fprintln(login, "sesame"); last() != "sesame\n" {
		t.Errorf("the terminal got %q", last())
	}
}

type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func TestThePolicyStillAppliesAndAnUnscriptedLaunchFails(t *testing.T) {
	r := &recorder{TB: t}
	fake := wrappertest.New(r)
	w := fake.Attach(open(t, map[string]any{"commands": []string{"mount"}, "timeout": 60}))
	_, unlisted := w.Run(t.Context(), wrapper.Request{Argv: []string{"rm"}})
	_, untrusted := w.Run(t.Context(), wrapper.Request{Argv: []string{"mount"}, Env: map[string]string{"LD_PRELOAD": "x"}})
	for _, err := range []error{unlisted, untrusted, w.Command(t.Context(), "mount").Run(), w.Exec(wrapper.Request{Argv: []string{"mount"}})} {
		if !errors.As(err, new(*wrapper.Error)) || len(fake.Launches()) > 0 {
			t.Errorf("got %v", err)
		}
	}
	if result, err := w.Run(t.Context(), wrapper.Request{Argv: []string{"mount", "-a"}}); err != nil || result.ExitCode != 127 || len(r.failures) != 1 {
		t.Errorf("%+v, %v, %q", result, err, r.failures)
	}
}
