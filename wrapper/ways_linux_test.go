package wrapper_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/internal/launch"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// ways has each entrance to each way. A keeper is forked by Exec, and started through a stage by Run.
var ways = map[string]way.Set{
	"Command": way.Cmd, "Exec": way.InPlace | way.Keeper, "Exec, supervised": way.Keeper, "Run": way.Keeper,
	"Run without a keeper": way.Group, "another Runner": way.Runner, "script wrapper": way.Script, "static wrapper": way.Static,
}

// A trial is what one process of this test launches.
type trial struct {
	Keys      keys
	Argv      []string
	Untrusted map[string]string
	Wrapper   string // where to write one
}

const refused = 99

// launchInOneWay is this binary's main for a trial, and on a script wrapper's #! line.
func launchInOneWay(args []string) int {
	plan.ProxyFolders = []string{os.Getenv("PROXY_FOLDER")}
	err := func() error {
		if args[0] == "launch" {
			w, err := wrapper.Load(args[1])
			m, _ := manifest.Load(args[1])
			if err != nil {
				return err
			}
			return w.Exec(wrapper.Request{Argv: m.Command})
		}
		var c trial
		if err := json.Unmarshal([]byte(args[2]), &c); err != nil {
			panic(err)
		}
		w, err := wrapper.Open(wrapper.Options{Keys: c.Keys})
		if err != nil {
			panic(err)
		}
		return c.launch(w, args[1])
	}()
	var refusal *wrapper.Error
	if errors.As(err, &refusal) {
		fmt.Fprintln(os.Stderr, refusal)
		return refused
	}
	return 0
}

func (c trial) launch(w *wrapper.Wrapper, name string) error {
	req := wrapper.Request{Argv: c.Argv, Env: c.Untrusted}
	switch name {
	case "Command":
		cmd := w.Command(context.Background(), c.Argv[0], c.Argv[1:]...)
		cmd.Stdout = os.Stdout
		return cmd.Run()
	case "Exec, supervised":
		req.Timeout = time.Minute
		return w.Exec(req)
	case "Exec":
		return w.Exec(req)
	case "script wrapper", "static wrapper":
		if err := w.Wrap(c.Wrapper, wrapper.WrapOptions{Command: c.Argv, Env: c.Untrusted, Static: name == "static wrapper"}); err != nil {
			return err
		}
		panic(syscall.Exec(c.Wrapper, []string{c.Wrapper}, os.Environ()))
	case "Run without a keeper":
		launch.NoStage = func() (string, error) { return "this is a test", nil }
	case "another Runner":
		req.Runner = runnerFunc(byOSExec)
	}
	req.Stdout = os.Stdout
	result, err := w.Run(context.Background(), req)
	if err == nil && result.PathWarnings != nil {
		fmt.Fprintln(os.Stderr, result.PathWarnings)
	}
	return err
}

// byOSExec is a Runner that knows nothing of hermex, and keeps the contract as simply as it can.
func byOSExec(ctx context.Context, l *wrapper.Launch) (*wrapper.Exit, error) {
	cmd := &exec.Cmd{
		Path: l.Path, Args: l.Args, Env: l.Env, Dir: l.Dir, Stdin: l.Stdin, Stdout: l.Stdout,
		ExtraFiles: make([]*os.File, 9), SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	kill := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	defer context.AfterFunc(ctx, kill)()
	_ = cmd.Wait()
	for end := time.Now().Add(l.KillAfter); time.Now().Before(end) && syscall.Kill(-cmd.Process.Pid, 0) == nil; {
		time.Sleep(10 * time.Millisecond)
	}
	kill()
	return &wrapper.Exit{ExitCode: cmd.ProcessState.ExitCode()}, ctx.Err()
}

// A sample shows one value of a key at work.
type sample struct {
	key    string
	value  any
	with   keys // what else it takes
	script string
	want   string // the script prints this with the key, and not without it

	untrusted map[string]string
	stops     string  // honouring the key refuses this launch, with this text
	moot      way.Set // there the script shows no difference, for the reason beside it
	systemd   bool

	hidesPaths bool   // as the keys for paths do
	home       bool   // the caller has one, with the file mine
	warns      string // in place of want
}

// late prints unless it is ended within two seconds.
const late = "(sleep 2; echo late) &"

// samples takes a port on which the test listens.
func samples(dir string, taken int) []sample {
	const wrappers = way.Script | way.Static
	return []sample{
		{key: "use", value: []string{"utf8"}, script: "echo $LC_ALL", want: "C.UTF-8"},
		{key: "use", value: []string{"inherit"}, script: "echo $API_KEY", want: "canary"},
		{key: "require", value: []string{"nonesuch"}, moot: way.Every}, // it is for Check; the wrappers have to store it
		{key: "allow", value: []string{"HOME"}, script: "echo $HOME", want: "/home/made-up"},
		{key: "allow", value: []string{"HO*"}, script: "echo $HOME", want: "/home/made-up"},
		{key: "need", value: []string{"HOME"}, script: "echo $HOME", want: "/home/made-up"},
		{key: "need", value: []string{"UNSET"}, stops: "UNSET"},
		{key: "deny", value: []string{"HOME"}, with: keys{"allow": []string{"HOME"}}, script: "echo ${HOME-none}", want: "none"},
		{key: "set", value: map[string]string{"A": "b"}, script: "echo $A", want: "b"},
		{key: "env_file", value: []string{dir + "/env"}, script: "echo $A", want: "b"},
		{key: "secrets", value: keys{"A": keys{"file": dir + "/key"}}, script: "echo $A", want: "sesame"},
		{key: "secrets", value: keys{"A": keys{"command": []string{"echo", "sesame"}}}, script: "echo $A", want: "sesame"},
		{key: "secrets", value: keys{"A": keys{"env": "API_KEY", "as": "file"}}, script: `test -n "$A" && cat "$A"`, want: "canary"},
		{
			key: "secrets", value: keys{"A": keys{"file": dir + "/token", "hosts": []string{"127.0.0.1:1"}}}, want: "12 stand-in", hidesPaths: true,
			script: `cat ` + dir + `/token; test "${A%-*}" != canary && test -s "$SSL_CERT_FILE" && echo ${#A} ${HTTPS_PROXY:+stand-in}`,
		},
		{key: "secrets", value: keys{"A": keys{"env": "API_KEY", "optional": true}, "B": keys{"env": "UNSET", "optional": true}}, script: "echo $A ${B-none}", want: "canary none"},
		{key: "redact", value: true, with: keys{"set": keys{"A_TOKEN": "open sesame"}}, script: "echo $A_TOKEN", want: "[redacted:A_TOKEN]"},
		{key: "hide", value: []string{dir + "/key"}, script: "cat " + dir + "/key; echo .", want: "."},
		{key: "read_only", value: []string{dir}, script: "test -w " + dir + " || echo fixed", want: "fixed"},
		{key: "writable", value: []string{dir + "/env"}, with: keys{"read_only": []string{dir}}, script: "test -w " + dir + "/env && echo open", want: "open"},
		{key: "network", value: []string{}, hidesPaths: true, script: "grep -c 198.18.0.1 /proc/net/fib_trie >/dev/null && echo own", want: "own"},
		{key: "publish", value: []int{taken}, with: keys{"network": []string{}}, hidesPaths: true, stops: "cannot publish port"},
		{key: "settable", value: []string{"A"}, untrusted: map[string]string{"A": "b"}, script: "echo $A", want: "b", moot: way.Cmd}, // a Cmd has no untrusted layer
		{key: "path", value: append([]string{dir}, filepath.SplitList(hostPath)...), script: "echo ${PATH%%:*}", want: dir},
		{key: "inherit_path", value: true, script: "echo ${PATH##*:}", want: "/callers"},
		{key: "locale", value: "POSIX", script: "echo $LC_ALL", want: "POSIX"},
		{key: "ignore_case", value: true, with: keys{"allow": []string{"home"}}, script: "echo $HOME", want: "/home/made-up"},
		{key: "commands", value: []string{"true"}, stops: "not among the commands"},
		{key: "context", value: map[string]string{"prefix": "X", "home": "/h"}, script: "echo $X_HOME", want: "/h"},
		{key: "dir", value: dir, script: "pwd", want: dir},
		{key: "argv0", value: "inherit", script: "echo ${0##*/}", want: "called", moot: way.Every &^ wrappers}, // there argv[0] is the caller's anyway
		{key: "keep_fd", value: []int{7}, script: "ls /proc/$$/fd; :", want: "0\n1\n2\n7"},
		{key: "keep_fd", value: "all", script: "ls /proc/$$/fd; :", want: "0\n1\n2\n7"},
		{key: "stdin_file", value: dir + "/key", script: "cat", want: "sesame"},
		{key: "stdin_credential", value: "key", script: "cat", want: "sesame"},
		{key: "timeout", value: "100ms", script: late + " wait", want: ""},
		{key: "kill_after", value: "10ms", with: keys{"leftovers": "end"}, script: late, want: ""},
		{key: "leftovers", value: "end", with: keys{"kill_after": "10ms"}, script: late, want: ""},
		{key: "leftovers", value: "wait", with: keys{"kill_after": "10ms", "timeout": "1m"}, script: late, want: "late"},
		{key: "leftovers", value: "keep", with: keys{"kill_after": "10ms", "timeout": "1m"}, script: late, want: "late"},
		{key: "leftovers", value: "keep", script: late, want: "late", moot: way.Every}, // where hermex does not stay, that happens by itself
		{key: "ignore_signal", value: []string{"USR1", "RTMIN+1"}, script: "kill -USR1 $$; kill -35 $$; echo alive", want: "alive"},
		{key: "inhibit", value: "sleep", stops: "system bus", systemd: true},
		{key: "home", value: "scratch", script: `test -d "$HOME" && echo ${HOME##*/}`, want: "home"},
		{key: "home", value: "private:a", with: keys{"dir": dir, "allow": []string{"HOME"}}, home: true, hidesPaths: true, script: `test -e ~/mine || echo own`, want: "own"},
		{key: "watch", value: []string{dir + "/watched"}, script: "echo $$ >" + dir + "/watched", warns: "watched paths have changed"},
		{key: "shield", value: "required", script: "cat /proc/$PPID/environ >/dev/null 2>&1 || echo closed", want: "closed"},
		{key: "nested", value: true, with: keys{"hide": []string{dir + "/key"}}, hidesPaths: true, script: "unshare -Ur echo inside", want: "inside"},
		{key: "record", value: dir + "/record", hidesPaths: true, script: "test -e " + dir + "/record -a ! -s " + dir + "/record && grep -c /record /proc/self/mountinfo", want: "1"},
		{key: "runner", value: "systemd", stops: "cannot reach systemd", systemd: true},
		{key: "limit", value: []string{"tasks=9"}, with: keys{"runner": "systemd"}, stops: "cannot reach systemd", systemd: true},
	}
}

// TestEveryKeyInEveryWay fails for a key that a way accepts and does not carry to a real child.
func TestEveryKeyInEveryWay(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/key", "sesame")
	write(t, dir+"/env", "A=b")
	write(t, dir+"/token", "canary-12345")
	if err := os.Rename(build(t, "../cmd/hermex-proxy"), dir+"/hermex-proxy"); err != nil {
		t.Fatal(err)
	}
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	all := samples(dir, listener.Addr().(*net.TCPAddr).Port)
	for _, key := range profile.KeyNames() {
		if !slices.ContainsFunc(all, func(s sample) bool { return s.key == key }) {
			t.Errorf("the key %s has no sample", key)
		}
	}
	for _, s := range all {
		t.Run(s.key, func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat("/run/dbus/system_bus_socket"); s.systemd && err == nil {
				t.Skip("this would use the machine's own systemd; the guest's scenarios run it")
			}
			if e, _ := open(t, nil, "code").Explain(wrapper.Request{}); s.key == "shield" && e.Shield != "on" {
				lacks(t, "Landlock")
			}
			if _, err := open(t, keys{"hide": []string{dir}}).Explain(wrapper.Request{}); err != nil && (s.hidesPaths || slices.Contains([]string{"hide", "read_only", "writable"}, s.key)) {
				lacks(t, "namespaces: "+err.Error())
			}
			without := keys{"path": filepath.SplitList(hostPath)}
			maps.Copy(without, s.with)
			with := maps.Clone(without)
			with[s.key] = s.value
			p, err := new(manifest.Manifest).Resolve(nil, with)
			if err != nil {
				t.Fatal(err)
			}
			outcomes := map[string]func() outcome{"control": s.try(t, dir, without, "script wrapper")}
			for name := range ways {
				outcomes[name] = s.try(t, dir, with, name)
			}
			if o := outcomes["control"](); s.moot != way.Every && !s.systemd && s.shown(o) {
				t.Errorf("the sample looks the same without the key: %+v", o)
			}
			for name, w := range ways {
				o := outcomes[name]()
				unmet := profile.Unmet(p, w)
				switch {
				case unmet != "":
					if o.status != refused || o.stdout != "" || !strings.Contains(o.stderr, "hint: ") {
						t.Errorf("%s cannot honour %s, and did not refuse: %+v", name, unmet, o)
					}
				case s.moot&w == w:
					if o.status != 0 {
						t.Errorf("%s: %+v", name, o)
					}
				case !s.shown(o):
					t.Errorf("%s accepts the key, and the child does not show it: %+v", name, o)
				}
				if stored, err := manifest.Load(o.wrapper); err == nil {
					again, _ := stored.Resolve(nil, nil)
					renamed := s.key == "context" || len(stored.Names()) > 1 // a wrapper adds the name of the service, or of a command's profile
					if got, want := again.Keys()[s.key], p.Keys()[s.key]; !renamed && !reflect.DeepEqual(got, want) {
						t.Errorf("the %s stores %v, not %v", name, got, want)
					}
				}
			}
		})
	}
}

type outcome struct {
	stdout, stderr, wrapper string
	status                  int
}

func (s sample) shown(o outcome) bool {
	if s.stops+s.warns != "" {
		return o.stdout == "" && strings.Contains(o.stderr, s.stops+s.warns)
	}
	return o.stdout == s.want && o.status != refused
}

// try starts a trial, and returns how to wait for it and for all that it leaves behind.
func (s sample) try(t *testing.T, dir string, k keys, name string) (wait func() outcome) {
	self, _ := os.Executable()
	c := trial{Keys: k, Argv: []string{"sh", "-c", cmp.Or(s.script, "echo ran")}, Untrusted: s.untrusted, Wrapper: t.TempDir() + "/called"}
	text, _ := json.Marshal(c)
	file, err := os.Open(dir + "/key")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(self, "way", name, string(text))
	cmd.Env = []string{"PATH=" + hostPath + ":/callers", "HOME=/home/made-up", "API_KEY=canary", "CREDENTIALS_DIRECTORY=" + dir, "PROXY_FOLDER=" + dir, "GORACE=atexit_sleep_ms=0"}
	if s.home {
		home := t.TempDir()
		write(t, home+"/mine", "")
		cmd.Env = append(cmd.Env, "HOME="+home)
	}
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = "/", &stdout, &stderr, []*os.File{4: file}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() outcome {
		if _ = cmd.Wait(); strings.Contains(stderr.String(), "DATA RACE") || strings.Contains(stderr.String(), "panic: ") {
			t.Errorf("%s: %s", name, &stderr)
		}
		return outcome{strings.TrimSpace(stdout.String()), stderr.String(), c.Wrapper, cmd.ProcessState.ExitCode()}
	}
}

func TestTheManualAndTheNixOptionsHaveEveryKey(t *testing.T) {
	names := func(file, from, to, pattern string) []string {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		_, text, _ := strings.Cut(string(content), from)
		text, _, _ = strings.Cut(text, to)
		var found []string
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		return found
	}
	table := profile.KeyNames()
	if manual := names("../docs/reference/manifest.md", "## Profile keys", "## Choosing", "(?m)^\\| `(\\w+)` \\|"); !slices.Equal(manual, table) {
		t.Errorf("the manual has %q\nthe table has  %q", manual, table)
	}
	nix := slices.DeleteFunc(names("../modules/profile-options.nix", "  options = {", "\n}", `(?m)^    (\w+) =`), func(name string) bool {
		return name == "packages" || name == "setuidWrappers"
	})
	if slices.Sort(nix); !slices.Equal(nix, slices.Sorted(slices.Values(table))) {
		t.Errorf("the Nix options are %q\nthe table has %q", nix, table)
	}
	var flags []string
	for flag := range manifest.Flags() {
		flags = append(flags, flag.Name)
	}
	if manual := names("../docs/reference/cli.md", "These keys of a profile are also flags", "\n\n", "`--([\\w-]+)"); !slices.Equal(manual, flags) {
		t.Errorf("the manual has the flags %q\nthe table has %q", manual, flags)
	}
}

// The manual's table of ways has a row for each value that some way refuses.
func TestTheManualSaysWhichWaysHonourAKey(t *testing.T) {
	content, err := os.ReadFile("../docs/reference/ways.md")
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]way.Set{"Cmd": way.Cmd, "In place": way.InPlace, "Keeper": way.Keeper, "Group": way.Group, "Runner": way.Runner, "Script": way.Script, "Static": way.Static}
	columns := slices.Collect(maps.Values(names))
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| (.*) \\| (`\\w+ = .*) \\|$").FindAllStringSubmatch(string(content), -1) {
		for _, key := range regexp.MustCompile("`((\\w+) = [^`]*)`").FindAllStringSubmatch(row[2], -1) {
			listed = append(listed, key[2])
			m, err := manifest.Parse("row", []byte("[profiles.default]\n"+key[1]))
			if err != nil {
				t.Fatal(err)
			}
			p, _ := m.Resolve(nil, nil)
			for name, w := range names {
				if says, refused := slices.Contains(strings.Split(row[1], ", "), name), profile.Unmet(p, w) != ""; says != refused {
					t.Errorf("%s: that %s refuses it is %v in the manual", key[1], name, says)
				}
			}
		}
	}
	for _, s := range samples("/dir", 1) {
		p, _ := new(manifest.Manifest).Resolve(nil, keys{s.key: s.value})
		if slices.ContainsFunc(columns, func(w way.Set) bool { return profile.Unmet(p, w) != "" }) && !slices.Contains(listed, s.key) {
			t.Errorf("some way refuses %s, and the manual has no row for it", s.key)
		}
	}
}
