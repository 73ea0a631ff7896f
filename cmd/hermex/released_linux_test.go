package main

import (
	"cmp"
	"encoding/json"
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
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// These tests hold the promises of docs/contributing/compatibility.md. When one fails, the code is what must change.

// releasedCaller offers a variable to each built-in profile, and canaries to those that may come.
var releasedCaller = strings.Fields(`PATH=/caller/bin HOME=/home/made-up LANG=de_DE.UTF-8 API_KEY=canary
	RESTIC_HOST=nas RESTIC_CACHE_DIR=/canary RESTIC_PASSWORD=canary CREDENTIALS_DIRECTORY=$WORK TMPDIR=$WORK
	GOPATH=/go NODE_PATH=/node UPSNAME=ups NO_PROXY=here VIRTUAL_ENV=/venv TERM=dumb SSL_CERT_DIR=/ca TZ=UTC XDG_RUNTIME_DIR=$WORK
	GIT_AUTHOR_NAME=canary SSH_AUTH_SOCK=/canary CARGO_HOME=/canary JAVA_HOME=/canary DISPLAY=canary GNOME_KEYRING_CONTROL=/canary`)

// A storedCase is one profile of a stored manifest, and what it gave a child in the release.
type storedCase struct {
	file, profile string
	untrusted     string
	caller        string // variables of the caller beside releasedCaller, which they override
	env           string // the child's whole environment, sorted, where … stands for anything in a line
	probe, want   string // a shell command for the child, and its output
	explained     string // JSON that explain must have too
	status        int
	constant      bool // a static wrapper can hold it
	shielded      bool
	mounts        bool // it needs a mount namespace
	since         int  // the first release that reads it, as an index into the file commits
}

func (c storedCase) flags() []string {
	flags := []string{"-m", c.file, "-p", c.profile}
	if c.untrusted != "" {
		flags = append(flags, "--untrusted", c.untrusted)
	}
	return flags
}

// A storedFolder holds the stored manifests and the files that they name. It is what $WORK stands for.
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
	for name, content := range storedFiles {
		write(t, f.path(name), content, 0o600)
	}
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

// commandFor adds the variables of a case.
func (f storedFolder) commandFor(c storedCase, argv ...string) *exec.Cmd {
	cmd := f.command(argv...)
	cmd.Env = append(cmd.Env, strings.Fields(f.expand(c.caller))...)
	return cmd
}

// wantChild takes a command line that ends in sh -c.
func (f storedFolder) wantChild(t *testing.T, c storedCase, argv ...string) {
	t.Helper()
	// The last command keeps the shell from handing its process over to the probe.
	o := outcomeOf(f.commandFor(c, append(argv, `cat /proc/$$/environ; printf '\n'; `+cmp.Or(c.probe, ":")+"; exit")...))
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
	text := mustRun(t, f.commandFor(c, append([]string{"hermex", "explain", "--json"}, flags...)...))
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		t.Fatal(err)
	}
	wantFields(t, f.expand(cmp.Or(c.explained, "{}")), text)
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

// wantNeed checks a key that shows only in what is refused.
func (f storedFolder) wantNeed(t *testing.T, argv ...string) {
	t.Helper()
	cmd := f.command(append(argv, ":")...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "API_KEY=") })
	if o := outcomeOf(cmd); o.status != 125 || !strings.Contains(o.stderr, "API_KEY") {
		t.Errorf("need let a child start without its variable: %+v", o)
	}
}

func (c storedCase) run(t *testing.T, test func(t *testing.T, f storedFolder)) {
	t.Run(c.file+"/"+c.profile, func(t *testing.T) {
		if c.shielded && !testkit.HasLandlock() {
			testkit.Lacks(t, "Landlock")
		}
		if c.mounts {
			needNamespaces(t)
		}
		if err := buildOthers(); err != nil { // for hermex-proxy
			t.Fatal(err)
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
	for _, file := range []string{"keys.toml", "names.toml", "keys-2.toml"} {
		mustRun(t, f.command("hermex", "check", "-m", file))
	}
	f.wantNeed(t, "hermex", "run", "-m", "keys-2.toml", "-p", "need", "sh", "-c")
	wantScope(t, f.path("keys.toml"), "scope")
	f.wantRestrictions(t, f.path("keys.toml"))
}

// TestReleasedWrappers has each release write the wrappers, so that they are exactly what its users have.
func TestReleasedWrappers(t *testing.T) {
	t.Parallel()
	testkit.EachRelease(t, 0, func(t *testing.T, r testkit.Release) {
		released := r.Build(t, bin, "hermex")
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
			if c.since > r.Index {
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
		if r.Index >= 1 {
			f.wantNeed(t, store(t, f, storedCase{file: "keys-2.toml", profile: "need"}, script))
		}
	})
}
