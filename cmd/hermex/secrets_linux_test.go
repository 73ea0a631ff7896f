package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestASecretsCommandPromptsOnTheTerminal(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/ask", `#!/bin/sh
stty -echo; printf 'Passphrase for %s: ' "$(tty | cut -c1-9)" >&2; read word </dev/tty; stty echo; echo "$word"`, 0o755)
	write(t, dir+"/m.toml", fmt.Sprintf("[profiles.default]\nredact = true\nsecrets.A.command = [%q]", dir+"/ask"), 0o644)
	run := "hermex run -m " + dir + `/m.toml sh -c 'cat; echo "$A" $(cat /proc/$PPID/comm)'`
	term := newTerminal(t)
	term.press(t, "echo piped | "+run+" | cat\n", "Passphrase for /dev/pts/: ")
	// cat and hermex's warning write to the terminal in either order.
	term.press(t, "open sesame\n", `(?s)piped\n(?:hermex: warning: redacted[^\n]*\n)?\[redacted:A\] \(keeper\)\n.*prompt> `)
	if strings.Contains(term.String(), "sesame") {
		t.Errorf("the secret is on the screen:\n%s", term)
	}
	// With nothing but a terminal to write to, hermex execs in place and leaves the output alone.
	term.press(t, run+" </dev/null\n", "Passphrase")
	term.press(t, "open sesame\n", `(?s)open sesame bash\n.*prompt> `)
	term.press(t, run+"; echo status $?\n", "Passphrase")
	term.press(t, "\x03", `prompt> `)
	// A prompt that is cut short does not leave the echo off.
	term.press(t, "stty echo; hermex run --timeout 2 -m "+dir+"/m.toml true; stty -a\n", `(?s)Passphrase.*timed out.* echo .*prompt> `)
}

func TestSSHReadsAKeyAsAFile(t *testing.T) {
	dir := t.TempDir()
	mustRun(t, command(testkit.Need(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", dir+"/key"))
	public, _ := os.ReadFile(dir + "/key.pub")
	manifest := write(t, dir+"/m.toml", fmt.Sprintf("[profiles.default.secrets]\nKEY = { file = %q, as = 'file' }", dir+"/key"), 0o644)
	if got := mustRun(t, command("hermex", "run", "-m", manifest, "--sh", `exec ssh-keygen -y -f "$KEY"`)); strings.TrimSpace(got) != strings.TrimSpace(string(public)) {
		t.Errorf("got %q", got)
	}
}

// While a child runs, no value is in the command line or the environment of hermex or its keeper, or in a temporary file.
func TestASecretIsNowhereButInTheChild(t *testing.T) {
	dir := t.TempDir()
	manifest := write(t, dir+"/m.toml", `[profiles.default]
home = "scratch"
redact = true
secrets = { A = { env = "API_KEY" }, B = { command = ["rev", "backwards"], as = "file" } }`, 0o644)
	write(t, dir+"/backwards", "yranac", 0o600)
	const look = `hermex=$(cut -d' ' -f4 /proc/$PPID/stat)
		for place in /proc/$$/environ "$B" /proc/$hermex/environ /proc/$hermex/cmdline /proc/$PPID/environ /proc/$PPID/cmdline /proc/$$/cmdline "$HOME/../.."; do
			grep -rqa 'c[a]nary' "$place" && printf y || printf n
		done`
	cmd := command("hermex", "run", "-m", manifest, "--sh", look)
	cmd.Dir, cmd.Env = dir, append(cmd.Env, "TMPDIR="+dir)
	if got := mustRun(t, cmd); got != "yynnnnnn" {
		t.Errorf("got %s", got)
	}
}

// BenchmarkRedact has a child write 1 GiB of log lines through cat, and through hermex with 20 and with 200 secrets.
func BenchmarkRedact(b *testing.B) {
	dir, gnuTime := b.TempDir(), testkit.Need(b, "time")
	var log, secrets []byte
	for i := 0; len(log) < 8<<20; i++ {
		log = fmt.Appendf(log, "2030-01-02T03:04:%02dZ INFO request id=%x path=/api/v1/items/%d took %dms\n", i%60, uint32(i)*2654435761, i, i%977)
	}
	var runs [][]string
	writer := append([]string{"cat"}, slices.Repeat([]string{"log"}, 128)...)
	for i := 1; i <= 200; i++ {
		if secrets = fmt.Appendf(secrets, "TOKEN_%d=made-up-%032x\n", i, uint64(i)*0x9e3779b97f4a7c15); i == 20 || i == 200 {
			file := filepath.Join(dir, strconv.Itoa(i))
			if err := os.WriteFile(file, secrets, 0o600); err != nil {
				b.Fatal(err)
			}
			runs = append(runs, append([]string{bin + "/hermex", "run", "--redact", "--env-file", file}, writer...))
		}
	}
	if err := os.WriteFile(dir+"/log", log[:8<<20], 0o600); err != nil {
		b.Fatal(err)
	}
	runs = append(runs, append([]string{"sh", "-c", `"$@" | cat`, "sh"}, writer...))
	all, peak := make([]contender, len(runs)), 0.0
	for b.Loop() {
		for i, argv := range runs {
			cmd, start := command("sh", slices.Concat([]string{"-c", `"$@" >/dev/null`, "sh", gnuTime, "-f", "%M"}, argv)...), time.Now()
			cmd.Dir = dir
			kib, err := strconv.ParseFloat(strings.TrimSpace(outcomeOf(cmd).stderr), 64)
			if all[i].times = append(all[i].times, time.Since(start)); err != nil {
				b.Fatal(err)
			}
			if i == 0 {
				peak = max(peak, kib/1024)
			}
		}
	}
	b.ReportMetric(all[2].median()/all[0].median(), "speed/cat")
	b.ReportMetric(all[1].median()/all[0].median(), "time200/time20")
	b.ReportMetric(peak, "peak-MiB")
}

func TestASecretsCommandCannotReadTheEnvironmentOfADeputy(t *testing.T) {
	const peek = `hermex=$(cut -d" " -f4 /proc/$PPID/stat); echo $(cat /proc/$PPID/environ /proc/$hermex/environ | grep -ac canary)`
	file := write(t, t.TempDir()+"/m.toml", "[profiles.default]\nsecrets.FOUND.command = ['sh', '-c', '"+peek+"']", 0o644)
	for mode, want := range map[string]string{"in place": "1\n", "supervised": "0\n"} {
		cmd := command("hermex", slices.Concat(modes[mode], []string{"-m", file, "printenv", "FOUND"})...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // without a terminal, the command has a keeper for a parent
		if got := mustRun(t, cmd); got != want {
			t.Errorf("%s: got %q", mode, got)
		}
	}
}
