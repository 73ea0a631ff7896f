package windowstest

import (
	"strconv"
	"strings"
	"testing"
)

func TestTheChildsStatusIsPassedOn(t *testing.T) {
	const accessViolation = 0xc0000005
	for _, status := range []uint32{0, 1, 137, 255, 256, 259, 70000, accessViolation} {
		text := strconv.Itoa(int(int32(status)))
		run(t, hermex("run", "probe", "exit", text)).expect(t, int(status), "")
		run(t, hermex("run", "--timeout", "1m", "probe", "exit", text)).expect(t, int(status), "")
	}
	run(t, hermex("run", write(t, t.TempDir()+`\fail.bat`, "@exit /b 300\r\n"))).expect(t, 300, "")
}

func TestStatusesOfHermex(t *testing.T) {
	dir := t.TempDir()
	text := write(t, dir+`\text.exe`, "This is no program.")
	run(t, hermex("run", "--timeout", "200ms", "probe", "hold", dir+`\child`)).expect(t, 124, "")
	run(t, hermex("run", "-p", "nonesuch", "probe")).expect(t, 125, "nonesuch")
	run(t, hermex("run", "-C", dir+`\none`, "probe")).expect(t, 125, "cannot work in")
	run(t, hermex("run", "-C", text, "probe", "exit", "0")).expect(t, 125, "cannot work in")
	run(t, hermex("run", text)).expect(t, 126, "cannot run")
	run(t, hermex("run", "nonesuch")).expect(t, 127, "is not on the profile's PATH")
	run(t, hermex("run", dir+`\nonesuch.exe`)).expect(t, 127, "does not exist")
}

func TestStandardInput(t *testing.T) {
	secret := "canary\r\n\x1a\x00\n" + strings.Repeat("more than a pipe holds ", 10_000)
	file := write(t, t.TempDir()+`\key`, secret)
	if o := run(t, hermex("run", "--stdin-file", file, "probe", "cat")); o != (outcome{stdout: secret}) {
		t.Errorf("stdin_file: status %d, %d bytes and %q", o.status, len(o.stdout), o.stderr)
	}
	run(t, hermex("run", "--stdin-file", file, "probe", "exit", "4")).expect(t, 4, "")
	run(t, hermex("run", "--stdin-file", file+"-none", "probe", "cat")).expect(t, 125, "cannot read the secret")

	cmd := hermex("run", "probe", "cat")
	cmd.Stdin = strings.NewReader("the caller's")
	if o := run(t, cmd); o != (outcome{stdout: "the caller's"}) {
		t.Errorf("inherited: %+v", o)
	}
}

func TestWhatWindowsLacksIsRefused(t *testing.T) {
	for flags, text := range map[string]string{
		"--keep-fd 3":                      "keep_fd is not available on windows",
		"--keep-fd all":                    "keep_fd is not available on windows",
		"--ignore-signal PIPE":             "ignore_signal is not available on windows",
		"--stdin-credential key":           "stdin_credential is not available on windows",
		"--inhibit sleep":                  "inhibit is not available on windows",
		"--runner systemd":                 "runner is not available on windows",
		"--limit tasks=4":                  "limit needs the systemd runner",
		"--runner systemd --limit tasks=4": "runner is not available on windows",
		"--shield required":                "shield",

		"--secret A=env:PATH --secret-hosts A=example.test": "hosts is not available on windows",
	} {
		run(t, hermex(strings.Fields("run "+flags+" probe exit 0")...)).expect(t, 125, text)
	}
	run(t, hermex("doctor")).expect(t, 125, "not available on windows")
	run(t, hermex("wrap", "-o", t.TempDir()+`\wrapped`, "probe")).expect(t, 125, "windows")
	run(t, hermex("run", "--shield", "auto", "--runner", "direct", "probe", "exit", "0")).expect(t, 0, "")
}

func TestTheOtherCommands(t *testing.T) {
	manifest := write(t, t.TempDir()+`\hermex.toml`, "version = 1\npath = ['"+tools+"']\nrequire = ['probe']\n")
	run(t, hermex("check", "-m", manifest)).expect(t, 0, "")
	if o := run(t, hermex("explain", "probe")); o.status != 0 || !strings.Contains(o.stdout, "probe.exe") || strings.Contains(o.stdout, "canary") {
		t.Errorf("explain: %+v", o)
	}
	cmd := hermex("learn", "--", write(t, t.TempDir()+`\needy.cmd`, "@if not defined COLOUR exit /b 1\r\n"))
	cmd.Env = environ("Colour=blue")
	if o := run(t, cmd); o.status != 0 || !strings.Contains(o.stdout, `allow = ["Colour"]`) {
		t.Errorf("learn: %+v", o)
	}
}
