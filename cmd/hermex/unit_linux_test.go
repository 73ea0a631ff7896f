package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// TestSystemdReadsADropInAsItReadTheUnit compares the commands in systemd's own dump of a unit, before and after.
func TestSystemdReadsADropInAsItReadTheUnit(t *testing.T) {
	analyze, dir := testkit.Need(t, "systemd-analyze"), t.TempDir()
	file := write(t, dir+"/app.service", "\ufeff[Unit]\r\nDefaultDependencies=no\r\n[Service]\r\nType=oneshot\r\n"+
		"# not continued \\\nExecStartPre=-/bin/echo one \\\r\n# inside\n  'two  words' \"\" \\; \";\" ; /bin/echo it\"'\"s \\x41\\q %n 100%%\n"+
		"ExecStart=/bin/false\nExecStart=\nExecStart = \"+/bin/echo\" $A ${B} "+strings.Repeat("long", 1000)+" end\\\\\n"+
		"ExecStopPost=:/bin/echo $A", 0o644)
	commands := func() string {
		cmd := command(analyze, "verify", "--man=no", file)
		cmd.Env = append(cmd.Env, "SYSTEMD_LOG_LEVEL=debug", "SYSTEMD_UNIT_PATH="+dir)
		return strings.Join(regexp.MustCompile(`(?m)(-> Exec|Command Line:).*$`).FindAllString(outcomeOf(cmd).stdout, -1), "\n")
	}
	before := commands()
	write(t, file+".d/zz-hermex.conf", mustRun(t, command("hermex", "unit", file)), 0o644)
	after := commands()
	front := regexp.MustCompile(regexp.QuoteMeta(bin) + `/hermex run .*? -- `)
	if strings.Count(before, "Command Line:") != 4 || len(front.FindAllString(after, -1)) != 4 || front.ReplaceAllString(after, "") != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func TestTheManualsUnitCanBeWrapped(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/service.md")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for _, block := range codeBlock.FindAllStringSubmatch(string(page), -1) {
		switch first, _, _ := strings.Cut(block[2], "\n"); block[1] {
		case "toml":
			write(t, dir+"/manifest.toml", block[2], 0o644)
		case "ini":
			write(t, dir+"/"+filepath.Base(first), block[2], 0o644)
		}
	}
	write(t, dir+"/restic", "", 0o755)
	want := regexp.MustCompile(`(?s)--via-credentials .*--exec-as restic -- \S+/restic backup /srv\n.*:/etc/backup/aws\n.*:/etc/backup/aws-id\n.*:/etc/backup/restic\n`)
	if got := mustRun(t, command("hermex", "unit", "-m", dir+"/manifest.toml", "--unit-path", dir, "--search-path", dir, "-p", "backup", "backup")); !want.MatchString(got) {
		t.Error(got)
	}
}

func TestThePackagedManifestPinsOnlyWhatTakesNothingFromTheCaller(t *testing.T) {
	dir, err := testkit.Build(true, ".")
	defer os.RemoveAll(dir)
	if err != nil {
		t.Fatal(err)
	}
	write(t, dir+"/packaged.toml", "path = ['/packaged']", 0o644)
	run := func(args string) outcome {
		cmd := command(dir+"/hermex", strings.Fields(args)...)
		cmd.Env = []string{"PATH=/own"}
		return outcomeOf(cmd)
	}
	for flags, want := range map[string]string{
		"": "/packaged", "-p utf8": "/packaged", "-p agent --inherit-path=false": "/packaged", "-p agent -m " + dir + "/packaged.toml": "/packaged",
		"-p agent": "/packaged:/own", "-p inherit": "/packaged:/own", "-p go": "/packaged:/own",
	} {
		if o := run("run " + flags + " " + testkit.Need(t, "printenv") + " PATH"); o.stdout != want+"\n" {
			t.Errorf("%s: %+v", flags, o)
		}
	}
	if o := run("run git"); o.status != 127 || !strings.Contains(o.stderr, "--inherit-path") || strings.Contains(o.stderr, "packaged.toml") {
		t.Errorf("%+v", o)
	}
}

func TestAPipeIsNoManifestToReadTwice(t *testing.T) {
	for _, args := range [][]string{{"unit", "-m", "/dev/stdin", "nginx"}, {"doctor", "-m", "/dev/stdin"}} {
		cmd := command("hermex", args...)
		cmd.Stdin = strings.NewReader("[profiles.default]\nuse = ['inherit']\n")
		if o := outcomeOf(cmd); o.status != 125 || o.stdout != "" || !strings.Contains(o.stderr, "is a pipe") {
			t.Errorf("%s: %+v", args[0], o)
		}
	}
}

func TestADropInThatWouldHoldASecretWarns(t *testing.T) {
	file := write(t, t.TempDir()+"/app.service", "[Service]\nExecStart=/bin/true\n", 0o644)
	for flag, warns := range map[string]bool{"--set=API_TOKEN=x": true, "--untrusted=API_TOKEN=x": true, "--set=MODE=x": false} {
		if o := outcomeOf(command("hermex", "unit", "-p", "agent", flag, file)); o.status != 0 || strings.Contains(o.stderr, "looks like a secret") != warns {
			t.Errorf("%s: %+v", flag, o)
		}
	}
}
