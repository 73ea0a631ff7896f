package wrapper_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/wrappertest"
)

type sources = map[string]manifest.Source

func TestPrefetchRunsACommandOnceAndStillReadsFiles(t *testing.T) {
	dir := t.TempDir()
	w := open(t, keys{"secrets": sources{
		"COUNT": {Command: []string{"sh", "-c", `echo >>"$0"; wc -l <"$0"`, dir + "/runs"}}, "FILE": {File: write(t, dir+"/file", "old")},
	}})
	show := func(w *wrapper.Wrapper) string {
		return string(run(t, w, wrapper.Request{Sh: "printf %s $COUNT$FILE,"}).Stdout)
	}
	got := show(w) + show(w)
	once, err := w.Prefetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	write(t, dir+"/file", "new")
	more, _ := once.With(keys{"set": keys{"A": 1}})
	out, _ := once.Command(t.Context(), "printenv", "COUNT").Output()
	if got += show(once) + show(more) + string(out) + show(w); got != "1old,2old,3new,3new,3\n4new," {
		t.Errorf("got %q", got)
	}
}

func TestFetchingCanBeCancelledAndItsErrorsUnwrap(t *testing.T) {
	started := t.TempDir() + "/started"
	w := open(t, keys{"secrets": sources{"A": {Command: []string{"sh", "-c", `: >"$0"; exec sleep 999`, started}}}})
	cancelStartOnce(t, w, "the secret's command runs", func() bool {
		_, err := os.Stat(started)
		return err == nil
	})
	w = open(t, keys{"secrets": sources{"A": {File: "/nowhere"}}})
	if err := w.Command(t.Context(), "true").Run(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestRedactionComesBeforeTheCutAndCoversATerminal(t *testing.T) {
	var log bytes.Buffer
	w, err := wrapper.Open(wrapper.Options{
		Keys:   keys{"redact": true, "secrets": sources{"KEY": {File: write(t, t.TempDir()+"/key", "canary-line-one\ncanary-line-two\n")}}},
		Logger: slog.New(slog.NewTextHandler(&log, nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	const script = `printf '%s' "$KEY"; head -c 1000 /dev/zero; printf '%s' "$KEY"`
	if result := run(t, w, wrapper.Request{Sh: script, OutputLimit: 28}); string(result.Stdout) != "[redacted:KEY][redacted:KEY]" || result.StdoutCut != 1000 {
		t.Errorf("cut: %+v", result)
	}
	if strings.Count(log.String(), `level=WARN msg="redacted in the child's output: \"KEY\" (2)"`) != 1 {
		t.Errorf("the log: %s", &log)
	}
	for name, req := range map[string]wrapper.Request{"a terminal": {TTY: true}, "another Runner": {Runner: runnerFunc(byOSExec)}} {
		if req.Sh = `printf '%s' "$KEY"`; string(run(t, w, req).Stdout) != "[redacted:KEY]" {
			t.Errorf("%s: %q", name, run(t, w, req).Stdout)
		}
	}
	file, _ := os.Create(t.TempDir() + "/out")
	defer file.Close()
	run(t, w, wrapper.Request{Sh: `printf '%.12s' "$KEY"; kill -KILL $$`, Stdout: file})
	if text, _ := os.ReadFile(file.Name()); string(text) != "[redacted:KEY]" || strings.Contains(log.String(), "canary") {
		t.Errorf("a child that dies halfway: %q; the log: %s", text, &log)
	}
}

func TestLaunchesWithSecretFilesLeaveNothingBehind(t *testing.T) {
	key := write(t, t.TempDir()+"/key", "canary-in-a-file")
	leavesNothingBehind(t, 100, func(w *wrapper.Wrapper, i int64) {
		w, _ = w.With(keys{"redact": true, "shield": []string{"off", "auto"}[i%2], "secrets": sources{"A": {File: key, AsFile: true}, "B": {Env: "API_KEY", AsFile: true}}})
		if result, err := w.Run(t.Context(), wrapper.Request{Sh: `cat "$A" "$B"`}); err != nil || string(result.Stdout) != "[redacted:A]canary" {
			t.Errorf("launch %d: %+v, %v", i, result, err)
		}
	})
}

func TestAFakeNeedsNoSource(t *testing.T) {
	fake := wrappertest.New(t)
	fake.On("restic")
	w, _ := wrapper.Open(wrapper.Options{Environ: []string{}, Keys: keys{
		"env_file": []string{"/nowhere"}, "secrets": sources{"A": {Command: []string{"nonesuch"}}, "B": {Credential: "key", AsFile: true}},
	}})
	run(t, fake.Attach(w), wrapper.Request{Argv: []string{"restic"}})
	if env := strings.Join(fake.Launches()[0].Env, " "); env != "A=[A] B=[B] LC_ALL=C" {
		t.Errorf("got %s", env)
	}
}

func TestPrintingAWrapperOrAProcessShowsNoValue(t *testing.T) {
	w, _ := wrapper.Open(wrapper.Options{Environ: os.Environ(), Keys: keys{"set": keys{"A": "canary"}, "secrets": sources{"B": {Command: []string{"printf", "canary"}}}}})
	w, err := w.Prefetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	p, _ := start(t, w, wrapper.Request{Sh: "true"})
	for _, verb := range strings.Fields("%v %+v %#v %s") {
		if text := fmt.Sprintf(strings.Repeat(verb+",", 3), w, *w, p); text != "profile strict,profile strict,process sh," {
			t.Errorf("%s: %s", verb, text)
		}
	}
}
