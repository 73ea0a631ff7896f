package main

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

// These tests hold the promises of docs/compatibility.md. When one fails, the code is what must change.

// releasedCaller offers a variable to each built-in profile, and canaries to those that may come.
var releasedCaller = strings.Fields(`PATH=/caller/bin HOME=/home/made-up LANG=de_DE.UTF-8 API_KEY=canary
	RESTIC_HOST=nas RESTIC_CACHE_DIR=/canary RESTIC_PASSWORD=canary CREDENTIALS_DIRECTORY=$WORK TMPDIR=$WORK
	GOPATH=/go NODE_PATH=/node UPSNAME=ups NO_PROXY=here VIRTUAL_ENV=/venv TERM=dumb SSL_CERT_DIR=/ca TZ=UTC XDG_RUNTIME_DIR=$WORK
	GIT_AUTHOR_NAME=canary SSH_AUTH_SOCK=/canary CARGO_HOME=/canary JAVA_HOME=/canary DISPLAY=canary GNOME_KEYRING_CONTROL=/canary`)

// A storedCase is one profile of a stored manifest, and what it gave a child in the release.
type storedCase struct {
	file, profile string
	untrusted     string
	env           string // the child's whole environment, sorted, where … stands for anything in a line
	probe, want   string // a shell command for the child, and its output
	status        int
	constant      bool // a static wrapper can hold it
	shielded      bool
	since         int // the first release that reads it, as an index into the file commits
}

const (
	storedPath   = "PATH=/usr/bin:/bin"
	storedStrict = "LC_ALL=C|" + storedPath
	storedBase   = "PATH=$WORK:/bin:/usr/bin"
)

var storedCases = []storedCase{
	{file: "keys.toml", profile: "strict", env: storedStrict, probe: "ls /proc/$$/fd; exit 9", want: "0\n1\n2\n", status: 9, constant: true},
	{
		file: "keys.toml", profile: "default", untrusted: "RUST_LOG=debug",
		env: `DRY=false|HOME=/home/made-up|LC_ALL=C.UTF-8|NOTE=größer "x"|` + storedBase + "|RESTIC_HOST=nas|RETRIES=3|RUST_LOG=debug|TZ=UTC",
	},
	{file: "keys.toml", profile: "any-case", env: "HOME=/home/made-up|LANG=de_DE.UTF-8|" + storedPath},
	{
		file: "keys.toml", profile: "constant", env: "DRY=false|LC_ALL=C.UTF-8|" + storedBase + "|RETRIES=3|TZ=CET", constant: true,
		probe: "pwd; ls /proc/$$/fd; kill -PIPE $$; kill -HUP $$; echo alive", want: "$WORK\n0\n1\n2\n7\nalive\n",
	},
	{
		file: "keys.toml", profile: "context",
		env: "APP_AGENT_WORKSPACE=/w|APP_CONFIG=/c|APP_EXE=…/hermex|APP_EXEC_TIME=…T…Z|APP_EXEC_TIMEOUT=2h0m0s|APP_HOME=/h|APP_SERVICE_NAME=s|" + storedStrict,
	},
	{file: "keys.toml", profile: "file", env: storedStrict, probe: "cat", want: "made-up key"},
	{file: "keys.toml", profile: "credential", env: storedStrict, probe: "cat", want: "made-up key"},
	{file: "keys.toml", profile: "switched-off", env: storedStrict, probe: "cat", constant: true},
	// The child ignores TERM, and would speak before the default kill_after had passed.
	{file: "keys.toml", profile: "timeout", env: storedStrict, probe: "sleep 5; echo alive", status: 124},
	{file: "keys.toml", profile: "scratch", env: "HOME=$WORK/…|" + storedStrict + "|TMPDIR=$WORK/…", probe: "test -w $HOME -a -w $TMPDIR"},
	{file: "keys.toml", profile: "shield", env: storedStrict, probe: "cat /proc/$PPID/environ >/dev/null 2>&1", status: 1, shielded: true},
	{
		file: "keys.toml", profile: "add-ons",
		env: "CREDENTIALS_DIRECTORY=$WORK|GOPATH=/go|LC_ALL=C|NODE_PATH=/node|NO_PROXY=here|" + storedPath +
			"|SSL_CERT_DIR=/ca|TERM=dumb|TMPDIR=$WORK|TZ=UTC|UPSNAME=ups|VIRTUAL_ENV=/venv|XDG_RUNTIME_DIR=$WORK",
	},
	{file: "keys.toml", profile: "code", env: "HOME=/home/made-up|LANG=de_DE.UTF-8|" + storedPath},
	{
		file: "names.toml", profile: "default", env: "HOME=/home/made-up|LC_ALL=C|OWN_DESKTOP=1|OWN_GIT=1|OWN_JAVA=1|OWN_KEYRING=1|OWN_RUST=1|" + storedPath,
		probe: "cat key; echo written >note && cat note", want: "made-up keywritten\n",
	},
	{file: "names.toml", profile: "git", env: "LC_ALL=C|OWN_GIT=1|" + storedPath, constant: true},
	{file: "names.toml", profile: "sealed", env: "HOME=/home/made-up|" + storedStrict},
	// If agent comes to use a built-in profile of one of those names, it must not get the manifest's.
	{
		file: "names.toml", profile: "agent",
		env: "HERMEX_AGENT_WORKSPACE=$WORK|HERMEX_CONFIG=$WORK/…|HERMEX_EXE=…/hermex|HERMEX_EXEC_TIME=…T…Z|HERMEX_HOME=$WORK|HERMEX_SERVICE_NAME=agent|" +
			"HOME=/home/made-up|LANG=de_DE.UTF-8|NO_PROXY=here|" + storedPath + "|SSL_CERT_DIR=/ca|TERM=dumb|TMPDIR=$WORK|TZ=UTC",
	},
}

func (c storedCase) flags() []string {
	flags := []string{"-m", c.file, "-p", c.profile}
	if c.untrusted != "" {
		flags = append(flags, "--untrusted", c.untrusted)
	}
	return flags
}

// A storedFolder holds the stored manifests and a secret. It is what $WORK stands for.
type storedFolder string

func newStoredFolder(t *testing.T) storedFolder {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	f := storedFolder(dir)
	files, _ := filepath.Glob("testdata/released/*.toml") // the pattern is well formed
	for _, file := range files {
		name := filepath.Base(file)
		write(t, f.path(name), f.expand(readReleased(t, name)), 0o644)
	}
	write(t, f.path("key"), "made-up key", 0o600)
	return f
}

func readReleased(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", "released", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func (f storedFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f storedFolder) expand(text string) string { return strings.ReplaceAll(text, "$WORK", string(f)) }

// command runs in the folder, with the caller's variables and descriptors 7 and 8 open.
func (f storedFolder) command(argv ...string) *exec.Cmd {
	if argv[0] == "hermex" {
		argv = slices.Concat([]string{filepath.Join(bin, "hermex")}, argv[1:])
	}
	cmd := command("sh", append([]string{"-c", `unset PWD; exec "$@" 7<key 8<key`, "sh"}, argv...)...)
	cmd.Dir, cmd.Env = string(f), nil
	for _, entry := range releasedCaller {
		cmd.Env = append(cmd.Env, f.expand(entry))
	}
	return cmd
}

// wantChild takes a command line that ends in sh -c.
func (f storedFolder) wantChild(t *testing.T, c storedCase, argv ...string) {
	t.Helper()
	// The last command keeps the shell from handing its process over to the probe.
	o := outcomeOf(f.command(append(argv, `cat /proc/$$/environ; printf '\n'; `+cmp.Or(c.probe, ":")+"; exit")...))
	environ, rest, _ := strings.Cut(o.stdout, "\x00\n")
	got := strings.Split(environ, "\x00")
	name := func(entry string) string { return entry[:max(0, strings.IndexByte(entry, '='))] }
	slices.SortFunc(got, func(a, b string) int { return strings.Compare(name(a), name(b)) })
	pattern := strings.ReplaceAll(regexp.QuoteMeta(f.expand(c.env)), "…", "[^|]*")
	if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(strings.Join(got, "|")) {
		t.Errorf("the child saw %s\nwant %s", strings.Join(got, "|"), f.expand(c.env))
	}
	if rest != f.expand(c.want) || o.status != c.status {
		t.Errorf("got %q and status %d, want %q and %d\n%s", rest, o.status, f.expand(c.want), c.status, o.stderr)
	}
}

// wantExplained requires that explain names exactly the variables that the child gets.
func (f storedFolder) wantExplained(t *testing.T, c storedCase, flags ...string) {
	t.Helper()
	var e struct {
		Program   string
		Variables []struct{ Name, Action string }
	}
	if err := json.Unmarshal([]byte(mustRun(t, f.command(append([]string{"hermex", "explain", "--json"}, flags...)...))), &e); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, v := range e.Variables {
		if v.Action != "dropped" {
			got = append(got, v.Name)
		}
	}
	slices.Sort(got)
	if want := regexp.MustCompile(`=[^|]*`).ReplaceAllString(c.env, ""); strings.Join(got, "|") != want || filepath.Base(e.Program) != "sh" {
		t.Errorf("explain passes %q to %q, want %s and sh", got, e.Program, want)
	}
}

// wantScope reads the keys that only a running systemd can honour, which is left to the VM tests.
func wantScope(t *testing.T, file, profile string) {
	t.Helper()
	m, err := manifest.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	p, err := m.Resolve([]string{profile}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if p.Inhibit != "sleep:idle" || p.Runner != "systemd" || p.KillAfter != 10*time.Second ||
		p.Limit != (manifest.Limit{Memory: 3 << 29, Tasks: 10, CPU: 50}) {
		t.Errorf("%+v", p.Process)
	}
}

// wantRestrictions checks the keys that show only in what is refused.
func (f storedFolder) wantRestrictions(t *testing.T, file string) {
	t.Helper()
	if o := outcomeOf(f.command("hermex", "run", "-m", file, "true")); o.status != 125 {
		t.Errorf("commands let another program start: %+v", o)
	}
	mustRun(t, f.command("hermex", "run", "-m", file, "--untrusted", "RUST_LOG=x", "sh", "-c", ":"))
	if o := outcomeOf(f.command("hermex", "run", "-m", file, "--untrusted", "OTHER=x", "sh", "-c", ":")); o.status != 125 {
		t.Errorf("settable let another name be set: %+v", o)
	}
	m, err := manifest.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	if p, err := m.Resolve(nil, nil); err != nil || !slices.Equal(slices.Sorted(slices.Values(p.Require)), []string{"cat", "sh"}) {
		t.Errorf("require is lost: %+v, %v", p, err)
	}
}

func (c storedCase) run(t *testing.T, test func(t *testing.T, f storedFolder)) {
	t.Run(c.file+"/"+c.profile, func(t *testing.T) {
		if c.shielded && !testkit.HasLandlock() {
			testkit.Lacks(t, "Landlock")
		}
		test(t, newStoredFolder(t))
	})
}

func TestReleasedManifests(t *testing.T) {
	t.Parallel()
	for _, c := range storedCases {
		c.run(t, func(t *testing.T, f storedFolder) {
			f.wantChild(t, c, slices.Concat([]string{"hermex", "run"}, c.flags(), []string{"sh", "-c"})...)
			f.wantExplained(t, c, c.flags()...)
			// A wrapper that is made from it now must mean the same.
			mustRun(t, f.command(slices.Concat([]string{"hermex", "wrap", "-o", "new"}, c.flags(), []string{"sh", "-c"})...))
			f.wantChild(t, c, f.path("new"))
		})
	}
	f := newStoredFolder(t)
	mustRun(t, f.command("hermex", "check", "-m", "keys.toml"))
	mustRun(t, f.command("hermex", "check", "-m", "names.toml"))
	wantScope(t, f.path("keys.toml"), "scope")
	f.wantRestrictions(t, f.path("keys.toml"))
}

// buildRelease returns the hermex of a commit.
func buildRelease(t *testing.T, commit string) string {
	dir := t.TempDir()
	git := exec.Command(testkit.Need(t, "git"), "-C", "../..", "archive", "-o", dir+"/source.zip", commit)
	if out, err := git.CombinedOutput(); err != nil {
		testkit.Lacks(t, fmt.Sprintf("the git history with the released commit %s: %s", commit, out))
	}
	source, err := zip.OpenReader(dir + "/source.zip")
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	if err := os.CopyFS(dir+"/source", source); err != nil {
		t.Fatal(err)
	}
	// With -C in front, testkit leaves out the race detector, which has nothing to find in a release.
	// With -trimpath, the build cache serves it although its folder is new.
	if err := testkit.Go("-C", dir+"/source", "build", "-trimpath", "-ldflags=-w", "-o", dir+"/hermex", "./cmd/hermex"); err != nil {
		t.Fatal(err)
	}
	return dir + "/hermex"
}

// TestReleasedWrappers has each release write the wrappers, so that they are exactly what its users have.
func TestReleasedWrappers(t *testing.T) {
	t.Parallel()
	for release, commit := range strings.Fields(readReleased(t, "commits")) {
		t.Run(commit[:7], func(t *testing.T) {
			released := buildRelease(t, commit)
			script := []string{"--launcher", filepath.Join(bin, "hermex")}
			store := func(t *testing.T, f storedFolder, c storedCase, kind []string) string {
				mustRun(t, f.command(slices.Concat([]string{released, "wrap", "-o", "stored"}, kind, c.flags(), []string{"sh", "-c"})...))
				mustRun(t, f.command("hermex", "check", "-m", "stored"))
				return f.path("stored")
			}
			try := func(t *testing.T, f storedFolder, c storedCase, kind []string, emulator ...string) {
				file := store(t, f, c, kind)
				f.wantChild(t, c, append(emulator, file)...)
				f.wantExplained(t, c, "-m", file)
				f.wantChild(t, c, "hermex", "launch", file)
				mustRun(t, f.command("hermex", "wrap", "-m", "keys.toml", "-p", "strict", "-o", file, "echo", "replaced"))
				if got := mustRun(t, f.command(file)); got != "replaced\n" {
					t.Errorf("after wrap, it prints %q", got)
				}
			}
			for _, c := range storedCases {
				if c.since > release {
					continue
				}
				c.run(t, func(t *testing.T, f storedFolder) {
					t.Run("script", func(t *testing.T) { try(t, f, c, script) })
					if !c.constant {
						return
					}
					for arch, emulator := range map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"} {
						t.Run(arch, func(t *testing.T) {
							var prefix []string
							if arch != runtime.GOARCH {
								prefix = []string{testkit.Need(t, emulator)}
							}
							try(t, newStoredFolder(t), c, []string{"--static", "--arch", arch}, prefix...)
						})
					}
				})
			}
			f := newStoredFolder(t)
			wantScope(t, store(t, f, storedCase{file: "keys.toml", profile: "scope"}, script), "default")
			f.wantRestrictions(t, store(t, f, storedCase{file: "keys.toml", profile: "default"}, script))
		})
	}
}

// TestReleasedFlags gives --help with each flag, so that the flag is parsed and nothing else happens.
func TestReleasedFlags(t *testing.T) {
	t.Parallel()
	if err := buildOthers(); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(readReleased(t, "flags.txt")) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		name, flags, _ := strings.Cut(line, ":")
		words := strings.Fields(name)
		help := func(args ...string) outcome {
			return outcomeOf(command(filepath.Join(bin, words[0]), slices.Concat(words[1:], []string{"--help"}, args)...))
		}
		if !strings.Contains(help().stdout, "Usage:\n  "+name) {
			t.Errorf("%s is gone", name)
		}
		for flag := range strings.FieldsSeq(flags) {
			flag, takesValue := strings.CutSuffix(flag, "=")
			parses := func(value ...string) bool { return help(append([]string{flag}, value...)...).status == 0 }
			// A value must suit the flag's type, and each released one takes a number or a duration.
			if parses() == takesValue || takesValue && !parses("1") && !parses("1s") {
				t.Errorf("%s %s is gone, or no longer agrees on whether it takes a value", name, flag)
			}
		}
	}
}

// TestReleasedJSON compares today's output with what the release printed.
func TestReleasedJSON(t *testing.T) {
	f := newStoredFolder(t)
	for file, c := range map[string]struct {
		args   string
		status int
	}{
		"check.json":           {"check --json -m faulty.toml", 1},
		"explain.json":         {"explain --json -m faulty.toml -- /bin/sh", 0},
		"explain-refused.json": {"explain --json -m faulty.toml --untrusted NAME=x -- /bin/sh", 1},
	} {
		cmd := command("hermex", strings.Fields(c.args)...)
		cmd.Dir, cmd.Env = string(f), []string{"PATH=/usr/bin", "API_KEY=canary", "LANG=C"}
		o := outcomeOf(cmd)
		var then, now any
		stored := f.expand(readReleased(t, file))
		if err := errors.Join(json.Unmarshal([]byte(stored), &then), json.Unmarshal([]byte(o.stdout), &now)); err != nil {
			t.Fatal(err)
		}
		if lost := lostField("", then, now); lost != "" || o.status != c.status {
			t.Errorf("hermex %s: status %d, want %d; lost or changed: %q\n%s", c.args, o.status, c.status, lost, o.stdout)
		}
	}
}

// lostField returns the path of a part of then that now lacks, or "". Fields and entries may be added.
func lostField(path string, then, now any) string {
	switch then := then.(type) {
	case map[string]any:
		object, _ := now.(map[string]any)
		for key, value := range then {
			if lost := lostField(path+"."+key, value, object[key]); lost != "" {
				return lost
			}
		}
	case []any:
		list, ok := now.([]any)
		if !ok {
			return path
		}
		for i, entry := range then {
			if !slices.ContainsFunc(list, func(other any) bool { return lostField(path, entry, other) == "" }) {
				return fmt.Sprintf("%s[%d]", path, i)
			}
		}
	default:
		// These fields are sentences for people, whose wording may change.
		if _, isText := now.(string); now != then && (!isText || !slices.Contains([]string{".message", ".hint", ".rule"}, filepath.Ext(path))) {
			return path
		}
	}
	return ""
}

// In the release every package returned the type that wrapper calls Error, which no signature shows.
func TestReleasedErrorsAreWrapperErrors(t *testing.T) {
	_, load := manifest.Load(t.TempDir() + "/missing.toml")
	_, parse := manifest.Parse("example", []byte("nonesuch = 1"))
	_, resolve := new(manifest.Manifest).Resolve([]string{"nonesuch"}, nil)
	_, credential := systemd.Credential("", "key")
	_, open := wrapper.Load("", "nonesuch")
	decided := policy.Decide(new(policy.Profile), policy.Input{Untrusted: map[string]string{"NAME": "canary"}})
	for name, err := range map[string]error{
		"manifest.Load": load, "manifest.Parse": parse, "Manifest.Resolve": resolve, "systemd.Credential": credential,
		"wrapper.Load": open, "Outcome.Err": decided.Err(),
	} {
		var e *wrapper.Error
		if !errors.As(err, &e) || e.Status != 125 || e.Message == "" || e.Hint == "" {
			t.Errorf("%s: errors.As finds no whole *wrapper.Error in %#v", name, err)
		}
	}
}
