package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestASecretsCommandRunsOnceAndItsValueIsRedacted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	manifest := fmt.Sprintf("[profiles.p]\nuse = ['agent']\nsecrets.TOKEN.command = ['sh', '-c', 'echo run >>$0; echo granted-canary', %q]", dir+"/runs")
	if err := os.WriteFile(dir+"/m.toml", []byte(manifest), 0o644); err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{"--redact=false": "granted-canary\n", "--redact": "[redacted:TOKEN]\n"} {
		s := start(t, "-m", dir+"/m.toml", "-p", "p", flag)
		for range 3 {
			if out, refusal := s.exec(argv("printenv", "TOKEN")); out.Stdout != want {
				t.Errorf("%s: %+v, %s", flag, out, refusal)
			}
		}
		_, refusal := s.exec(object{"argv": []string{"true"}, "env": object{"TOKEN": "mine"}})
		if log, _ := os.ReadFile(s.root + "/log"); refusal == "" || strings.Contains(string(log)+refusal, "canary") {
			t.Errorf("%s, %s", refusal, log)
		}
	}
	if runs, _ := os.ReadFile(dir + "/runs"); string(runs) != "run\nrun\n" {
		t.Errorf("two servers ran the command %d times", strings.Count(string(runs), "\n"))
	}
}

func TestLeftoversFinishOrAreReported(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "bash")
	s := start(t, "--kill-after", "2s")
	if out, _ := s.exec(argv("bash", "-c", "seq 200000 | tee >(gzip >o.gz) >/dev/null")); out.Warning != "" {
		t.Errorf("%+v", out)
	}
	if out, _ := s.exec(argv("sh", "-c", "zcat o.gz | tail -1; sleep 999 &")); out.Stdout != "200000\n" || !strings.Contains(out.Warning, `left running: ["sleep"]`) {
		t.Errorf("%+v", out)
	}
}

func TestARecordHasEachCommandWithoutItsSecrets(t *testing.T) {
	needSealed(t)
	s := start(t, "--enable-sh", "--record", "true", "--secret", "TOKEN=file:key")
	s.exec(argv("printf", "%s", "two words", "echo canary"))
	s.exec(object{"sh": `: --password hunter2hunter2 -H "Authorization: Bearer abcdefgh12345678" A_TOKEN=$TOKEN ghp_` + strings.Repeat("aB3", 12)})
	files, _ := filepath.Glob(s.root + "/.local/state/hermex/records/*")
	var commands []string
	for _, file := range files {
		text, _ := os.ReadFile(file)
		for line := range bytes.Lines(text) {
			var l struct{ Command string }
			if err := json.Unmarshal(line, &l); err != nil || l.Command != "" {
				commands = append(commands, l.Command)
			}
		}
	}
	if want := []string{`printf %s "two words" [redacted:TOKEN]`, `: --password [redacted] -H "Authorization: Bearer [redacted]" A_TOKEN=$TOKEN [redacted]`}; !slices.Equal(commands, want) {
		t.Errorf("got %q", commands)
	}
}
