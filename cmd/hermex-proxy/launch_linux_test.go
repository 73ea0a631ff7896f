package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
)

func TestTheChildsWholeEnvironment(t *testing.T) {
	t.Parallel()
	s := newSite(t, "NO_PROXY=forge.test", "https_proxy=http://"+closedPort)
	flags := slices.Concat([]string{"run", "-p", "proxy", "-p", "tls", "--path", "/usr/bin:/bin"}, bound("forge.test"), []string{"env"})
	const address = `http://hermex:[A-Z2-7]{26}@127\.0\.0\.1:\d+`
	want := strings.NewReplacer("BUNDLE\n", regexp.QuoteMeta(s.dir)+`/tmp/hermex-ca-\w+/ca\.pem\n`, "ADDRESS", address).Replace(`\AAWS_CA_BUNDLE=BUNDLE
CARGO_HTTP_CAINFO=BUNDLE
CURL_CA_BUNDLE=BUNDLE
GIT_HTTP_PROXY_AUTHMETHOD=basic
GIT_SSL_CAINFO=BUNDLE
GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=BUNDLE
HTTPS_PROXY=ADDRESS
HTTP_PROXY=ADDRESS
LC_ALL=C
NIX_SSL_CERT_FILE=BUNDLE
NODE_EXTRA_CA_CERTS=BUNDLE
NODE_USE_ENV_PROXY=1
NO_PROXY=localhost,127.0.0.1
PATH=/usr/bin:/bin
PIP_CERT=BUNDLE
REQUESTS_CA_BUNDLE=BUNDLE
SSL_CERT_FILE=BUNDLE
TOKEN=ghp_[[:alnum:]]{36}
http_proxy=ADDRESS
https_proxy=ADDRESS
no_proxy=localhost,127.0.0.1
npm_config_cafile=BUNDLE
\z`)
	first, second := s.hermex(flags...), s.hermex(flags...)
	if !regexp.MustCompile(want).MatchString(first.stdout) || first.stderr != "" {
		t.Errorf("%+v", first)
	}
	if standIn := regexp.MustCompile("TOKEN=.*").FindString(first.stdout); strings.Contains(second.stdout, standIn) {
		t.Errorf("two launches have %s", standIn)
	}
	if out := s.script(bound("127.0.0.1:1"), `echo "$NO_PROXY"`); out != "localhost\n" {
		t.Errorf("with a host on loopback, NO_PROXY is %q", out)
	}
}

// lookAround prints each way to a real value that is open. Its parent is the keeper, whose parent is hermex.
const lookAround = `
	hermex=$(cut -d' ' -f4 /proc/$PPID/stat)
	cat token tokens.env credentials/key - <"${KEY_FILE:-/dev/null}" 2>/dev/null | tr -d '\n'; echo
	for pid in $hermex $(cat /proc/$hermex/task/*/children); do
		name=$(cat /proc/$pid/comm)
		if grep -qa 'cana[r]y' /proc/$pid/cmdline; then echo "arguments of $name"; fi
		for file in environ mem maps fd/0 root/$PWD/token; do
			if (: </proc/$pid/$file) 2>/dev/null; then echo "$file of $name"; fi
		done
		echo "tried $name"
	done
	if (: >>m.toml) 2>/dev/null; then echo manifest; fi
	if (: >>ca.pem) 2>/dev/null; then echo certificates; fi
	if test -w hermex-proxy; then echo program; fi`

func TestTheChildHasNoOtherWayToTheValue(t *testing.T) {
	t.Parallel()
	for _, user := range []bool{false, true} {
		s := newSite(t, "FROM="+token+"-env")
		s.environ = append(s.environ, "CREDENTIALS_DIRECTORY="+s.dir+"/credentials")
		s.write("tokens.env", "B="+token+"-b")
		s.write("credentials/key", token+"-c")
		for _, name := range []string{"hermex", "hermex-proxy"} {
			program, err := os.ReadFile(bin + "/" + name)
			s.must(err)
			s.write(name, string(program))
		}
		const manifest = `[profiles.default]
			timeout = "1m"
			secrets.A = { file = "~/token" HOSTS }
			secrets.B = { env_file = "~/tokens.env" HOSTS }
			secrets.C = { credential = "key" HOSTS }
			secrets.D = { env = "FROM" HOSTS }
			secrets.KEY_FILE = { file = "~/other", as = "file" HOSTS }`
		try := func(hosts string) string {
			if s.write("m.toml", strings.ReplaceAll(manifest, "HOSTS", hosts)); user {
				s.becomeUser()
			}
			o := outcomeOf(s.command(s.dir+"/hermex", "run", "-m", "m.toml", "--sh", lookAround))
			return o.stdout + o.stderr
		}
		open := try("")
		for _, way := range []string{token + "B=" + token + "-b" + token + "-c" + other, "mem of hermex", "token of hermex", "manifest", "certificates", "program"} {
			if !strings.Contains(open, way) {
				t.Errorf("without hosts, %q is not open:\n%s", way, open)
			}
		}
		standIn, rest, _ := strings.Cut(try(`, hosts = ["`+closedPort+`"]`), "\n")
		lines := strings.Split(strings.TrimSpace(rest), "\n")
		if slices.Sort(lines); len(standIn) != len(other) || standIn == other || fmt.Sprint(lines) != "[tried (keeper) tried hermex tried hermex-proxy]" {
			t.Errorf("as an ordinary user: %v\n%s\n%s", user, standIn, rest)
		}
	}
}

// waiting starts a script that prints a line and then reads its input.
func (s *site) waiting(flags []string, script string) (cmd *exec.Cmd, input io.Closer, output *bufio.Reader) {
	cmd = s.command("hermex", slices.Concat([]string{"run"}, flags, []string{"--sh", script})...)
	cmd.SysProcAttr.Setpgid = true
	input, _ = cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	s.must(cmd.Start())
	s.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	output = bufio.NewReader(stdout)
	_, err := output.ReadString('\n')
	s.must(err)
	return cmd, input, output
}

func (s *site) tempIsEmpty() bool {
	entries, err := os.ReadDir(s.dir + "/tmp")
	return err == nil && len(entries) == 0
}

func TestTheProxyLivesAsLongAsTheLaunch(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{0, syscall.SIGTERM, syscall.SIGKILL, -syscall.SIGKILL} {
		s := newSite(t)
		cmd, input, _ := s.waiting(bound(closedPort), "echo; exec cat")
		proxy := proxyOf(t, cmd.Process.Pid)
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", proxy)); string(line) != "hermex-proxy\x00" || s.tempIsEmpty() {
			t.Errorf("it runs as %q, or without its folder", line)
		}
		if environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", proxy)); len(environ) > 0 {
			t.Error("it has variables")
		}
		switch {
		case signal == 0:
			input.Close()
		case signal < 0:
			_ = syscall.Kill(-cmd.Process.Pid, -signal)
		default:
			_ = cmd.Process.Signal(signal)
		}
		gone := func() bool { return testkit.State(proxy) == "" && s.tempIsEmpty() }
		if _ = cmd.Wait(); signal == syscall.SIGKILL || signal < 0 {
			testkit.Eventually(t, "the end of a killed launch's proxy", gone)
		} else if !gone() {
			t.Errorf("after signal %d, the proxy outlives hermex", signal)
		}
	}
	s := newSite(t)
	s.write("broken", "#!/nonesuch")
	if o := s.hermex(append(append([]string{"run"}, bound(closedPort)...), "./broken")...); o.status < 126 || !s.tempIsEmpty() {
		t.Errorf("a child that cannot start: %+v", o)
	}
}

func TestAChildThatShutsDownStillHasItsProxy(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s, api := newSite(t), serve(t, guarded(welcome))
	cmd, _, output := s.waiting(bound(api.host), `trap 'curl -sS -u "me:$TOKEN" `+api.URL+`; exit' TERM; echo; read line`)
	_, _ = syscall.Kill(proxyOf(t, cmd.Process.Pid), syscall.SIGTERM), cmd.Process.Signal(syscall.SIGTERM) // as systemd does
	if rest, _ := io.ReadAll(output); string(rest) != "welcome\n" {
		t.Errorf("got %q", rest)
	}
}

func TestAProxyThatIsKilledIsReportedAndClearedAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cmd, input, output := s.waiting(bound(closedPort), "echo; exec cat")
	_ = syscall.Kill(proxyOf(t, cmd.Process.Pid), syscall.SIGKILL)
	if line, _ := output.ReadString('\n'); !strings.Contains(line, "warning: hermex-proxy has ended") {
		t.Errorf("got %q", line)
	}
	if input.Close(); cmd.Wait() != nil || !s.tempIsEmpty() {
		t.Errorf("%v, or its folder is left", cmd.ProcessState)
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	s := newSite(t, "COPY="+token)
	s.write("short", "1-2-3-4-5-6-7")
	s.write("lines", "first canary\nsecond\n")
	for flags, want := range map[string]string{
		"--shield off":                     "the shield is off",
		"--leftovers keep":                 "would lose the proxy",
		"--allow COPY":                     `real value in "COPY"`,
		"--secret B=file:token":            `real value in secret "B"`,
		"--secret TOKEN=file:short":        "too short for a stand-in",
		"--secret TOKEN=file:lines":        "cannot go into a header",
		"--secret HTTPS_PROXY=file:other":  "HTTPS_PROXY cannot be a secret",
		"--secret-hosts TOKNE=forge.test":  `"TOKNE" is not among the secrets`,
		"--secret-hosts TOKEN=https://a.b": `"https://a.b" is a URL, not a host`,
		"--secret-hosts TOKEN=" + token:    "is not a host",
		"--secret-hosts " + token:          "an entry has no =",
		"-- touch ran " + token:            "real value in argument 2",

		"-p agent --untrusted NO_PROXY=x": "the operator has set it",
	} {
		for _, verb := range []string{"run", "explain"} {
			o := s.hermex(slices.Concat([]string{verb}, bound(closedPort), strings.Fields(flags), []string{"touch", "ran"})...)
			if o.status == 0 || !strings.Contains(o.stderr, want) || !strings.Contains(o.stderr, "hint: ") {
				t.Errorf("%s %s: %d, %s", verb, flags, o.status, o.stderr)
			}
		}
	}
	run := slices.Concat([]string{"run"}, bound(closedPort))
	withInput := func(flags ...string) *exec.Cmd {
		cmd := s.command("hermex", slices.Concat(run, flags, []string{"touch", "ran"})...)
		file, err := os.Open(s.dir + "/token")
		s.must(err)
		t.Cleanup(func() { file.Close() })
		cmd.Stdin = file
		return cmd
	}
	withVariable := func(entry string) *exec.Cmd {
		cmd := s.command("hermex", append(run, "touch", "ran")...)
		cmd.Env = append(slices.Clip(cmd.Env), entry)
		return cmd
	}
	for want, cmd := range map[string]*exec.Cmd{
		"its file as descriptor 0\nhermex: hint: take away the redirect of standard input": withInput(),
		"its file cannot be hidden":             withInput("--secret", "TOKEN=file:/dev/stdin"),
		"real value on standard input":          s.command("hermex", append(slices.Clip(run), "--stdin-file", "token", "touch", "ran")...),
		"cannot use the address in HTTPS_PROXY": withVariable("HTTPS_PROXY=ftp://me:canary@" + closedPort),
		"cannot use the address in ALL_PROXY":   s.command("hermex", slices.Concat([]string{"explain", "--set", "ALL_PROXY=ftp://" + closedPort}, run[1:])...),
		"cannot make a folder":                  withVariable("TMPDIR=/proc"),
		"a secret with hosts":                   s.command("hermex", slices.Concat([]string{"wrap", "--static", "--path", "/usr/bin", "-o", "ran"}, run[1:], []string{"env"})...),
		"only hermex starts this program":       s.command("hermex-proxy"),
	} {
		if o := outcomeOf(cmd); o.status == 0 || !strings.Contains(o.stderr, want) || !strings.Contains(o.stderr, "hint: ") || strings.Contains(o.stderr, marker) {
			t.Errorf("want %q: %+v", want, o)
		}
	}
	if _, err := os.Stat(s.dir + "/ran"); err == nil || !s.tempIsEmpty() {
		t.Error("a refused launch has run, or has left a folder")
	}
}

func TestCertificatesThatCannotBeReadAreNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "NODE_EXTRA_CA_CERTS=missing-canary")
	if o := s.hermex(append(append([]string{"run"}, bound(closedPort)...), "true")...); o.status != 0 || !strings.Contains(o.stderr, "that NODE_EXTRA_CA_CERTS names: no such file") {
		t.Errorf("%+v", o)
	}
}

// A service reads systemd's copy of the file.
func TestBothTheCredentialAndItsOriginalAreHidden(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.environ = append(s.environ, "CREDENTIALS_DIRECTORY="+s.dir+"/credentials")
	s.write("credentials/"+cli.CredentialFor(s.dir+"/token"), token)
	const look = "cat token credentials/* | wc -c"
	if out := s.script([]string{"--via-credentials", "--secret", "TOKEN=file:token"}, look); out != fmt.Sprintln(2*len(token)+1) {
		t.Errorf("without hosts: %q", out)
	}
	if out := s.script(append(bound(closedPort), "--via-credentials"), look); out != "0\n" {
		t.Errorf("with hosts: %q", out)
	}
}

func TestDoctorKnowsThatHostsRaiseTheShield(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for want, flags := range map[string][]string{"open": bound(closedPort)[:2], "closed": bound(closedPort)} {
		if o := s.hermex(append([]string{"doctor"}, flags...)...); !regexp.MustCompile(want + " +hermex's /proc").MatchString(o.stdout) {
			t.Errorf("want %s: %+v", want, o)
		}
	}
}

func TestASourceThatGitHoldsIsRefused(t *testing.T) {
	t.Parallel()
	git, s := testkit.Need(t, "git"), newSite(t)
	s.must(errors.Join(s.command(git, "init", "--quiet").Run(), s.command(git, "add", "token").Run()))
	if o := s.hermex(append(append([]string{"run"}, bound(closedPort)...), "cat", "token")...); o.status != 125 || !strings.Contains(o.stderr, "git does not track") {
		t.Errorf("%+v", o)
	}
}

func TestTheProxyIsNotLookedForOnPATH(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin"} {
		if _, err := os.Stat(folder + "/hermex-proxy"); err == nil {
			t.Skip("this machine has it installed in " + folder)
		}
	}
	s := newSite(t) // whose PATH has it
	secrets := keys{"secrets": keys{"TOKEN": keys{"file": "~/token"}}, "secret_hosts": map[string][]string{"TOKEN": {closedPort}}}
	for named, want := range map[string]bool{"": true, bin + "/hermex-proxy": false} {
		w, err := wrapper.Open(wrapper.Options{Keys: secrets, Environ: s.environ, Proxy: named})
		s.must(err)
		if errs, warnings := w.Check(); errs != nil || strings.Contains(fmt.Sprint(warnings), "needs hermex-proxy") != want {
			t.Errorf("checking with %q: %v, %v", named, errs, warnings)
		}
	}
	for named, want := range map[string]string{
		"": "needs hermex-proxy, which is not in", "hermex-proxy": "not a program's absolute path", s.write("mute", "#!/bin/sh\nexit 3"): "did not answer (exit status 3)",
	} {
		w, err := wrapper.Open(wrapper.Options{Keys: secrets, Environ: s.environ, Proxy: named})
		s.must(err)
		var refusal *wrapper.Error
		if _, err = w.Run(t.Context(), wrapper.Request{Sh: "true"}); !errors.As(err, &refusal) || !strings.Contains(refusal.Message, want) || refusal.Hint == "" {
			t.Errorf("%q: %v", named, err)
		}
	}
}

func TestAScriptWrapperUnderSealed(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s, api := newSite(t), serve(t, guarded(welcome))
	s.write("work/notes", "")
	flags := slices.Concat([]string{"wrap", "-o", "ask", "-p", "sealed", "--dir", "work", "--hide", "~/tmp"}, bound(api.host), []string{"--", "sh", "-c", `curl -sS -u "me:$TOKEN" "$0"`})
	if o := s.hermex(flags...); o.status != 0 {
		t.Fatalf("%+v", o)
	}
	if o := outcomeOf(s.command(s.dir+"/ask", api.URL)); o.stdout != "welcome\n" {
		t.Errorf("%+v", o)
	}
	s.wantNoValueInFiles()
}

func TestExplainAndTheLog(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	s, api, second := newSite(t), serve(t, guarded(welcome)), serve(t, welcome)
	flags := bound(api.host, "*.forge.test")
	if o := s.hermex(append([]string{"explain"}, flags...)...); !regexp.MustCompile(`TOKEN .* as a stand-in for `+api.host+`, \*\.forge\.test`).MatchString(o.stdout) || o.status != 0 {
		t.Errorf("%+v", o)
	}
	if text := s.hermex(append([]string{"explain"}, flags...)...).stdout; strings.Count(text, "set (the proxy") != 1 || !strings.Contains(text, "HTTPS_PROXY and 18 more") {
		t.Errorf("the proxy's variables are not one row:\n%s", text)
	}
	o := s.hermex(append([]string{"explain", "--json"}, flags...)...)
	if strings.Count(o.stdout, "set (the proxy") != 19 {
		t.Errorf("JSON lacks some of the proxy's variables: %+v", o)
	}
	if !strings.Contains(strings.Join(strings.Fields(o.stdout), ""), `"hosts":{"TOKEN":["`+api.host+`","*.forge.test"]}`) {
		t.Errorf("%+v", o)
	}
	o = s.hermex(slices.Concat([]string{"run", "-v"}, flags, []string{"--sh", `curl -s -X PUT -u "me:$TOKEN" "$1/private-path" "$2"; curl -s "$1"`, "--", api.URL, second.URL})...)
	for _, want := range []string{
		"level=INFO msg=request host=" + api.host + " method=PUT status=200 secrets=TOKEN\n",
		"host=" + second.host + ` method=CONNECT status=200 secrets="" problem="the real value of TOKEN is not sent, since its hosts do not have this port"`,
		"host=" + api.host + ` method=GET status=401 secrets="" problem="no login was sent"`,
	} {
		if !strings.Contains(o.stderr, want) || strings.Contains(o.stderr, "private-path") {
			t.Errorf("want %s in\n%s", want, o.stderr)
		}
	}
}

func TestCheckWarnsOfACommandThatTheChildCouldRun(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("bin/gh", "#!/bin/sh\necho "+token)
	s.environ = append(s.environ, "PATH="+s.dir+"/bin:"+testkit.Path)
	const secret = "\nsecrets.TOKEN = { hosts = ['forge.test'], command = "
	for profile, warns := range map[string]bool{
		secret + "['gh', 'auth', 'token'] }":                                 true,
		"use = ['sealed']" + secret + "['gh', 'auth', 'token'] }":            false,
		"use = ['sealed']" + secret + "['cat', '" + s.dir + "/token'] }":     true,
		"use = ['closed']" + secret + "['cat', '" + s.dir + "/token'] }":     false,
		"secrets.TOKEN = { command = ['gh', 'auth', 'token'] } # no hosts\n": false,
	} {
		s.write("m.toml", "[profiles.closed]\nhide = ['~/other', '~/token']\n[profiles.p]\n"+profile)
		if o := s.hermex("check", "-m", "m.toml"); strings.Contains(o.stdout+o.stderr, `"TOKEN" has hosts, but the child could run its command`) != warns || o.status != 0 {
			t.Errorf("%s: %+v", profile, o)
		}
	}
}

func TestTheLauncherLinksNeitherTLSNorHTTP(t *testing.T) {
	t.Parallel()
	slow := regexp.MustCompile(`(?m)^(crypto/.*|net/http(/.*)?)$`)
	hashes := regexp.MustCompile(`(?m)^crypto/(sha1|sha256|internal/.*|fips140|cipher|subtle)$`) // git's two, and what they import
	for pkg, want := range map[string]bool{".": true, "../hermex": false, "../../wrapper": false} {
		imports, err := testkit.GoOutput("list", "-deps", pkg)
		if found := slow.FindAllString(hashes.ReplaceAllString(imports, ""), -1); err != nil || found != nil != want {
			t.Errorf("%s imports %q, %v", pkg, found, err)
		}
	}
}
