package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestAnArchiveBehindProcessSubstitutionIsWhole(t *testing.T) {
	testkit.Need(t, "bash")
	dir := t.TempDir()
	for i := range map[bool]int{false: 6, true: 20}[testkit.InCI()] {
		flags := [][]string{{"--timeout", "1m"}, {"--home", "scratch"}}[i%2]
		cmd := command("hermex", slices.Concat([]string{"run", "-C", dir}, flags, []string{"bash", "-c", "seq 200000 | tee >(gzip >o.gz) >/dev/null"})...)
		if err := cmd.Run(); err != nil { // with no pipe, whose end would wait for gzip
			t.Fatal(err)
		}
		archive, _ := os.ReadFile(dir + "/o.gz")
		reader, err := gzip.NewReader(bytes.NewReader(archive))
		var text []byte
		if err == nil {
			text, err = io.ReadAll(reader)
		}
		if err != nil || !bytes.HasSuffix(text, []byte("\n200000\n")) {
			t.Fatalf("%q: %d bytes, %v", flags, len(text), err)
		}
	}
}

// survivors would hold the output open for a quarter of an hour. One is a daemon, and all ignore TERM.
const survivors = `trap "" TERM; (setsid sleep 999 &); sh -c 'sleep 999; :' & echo up; sleep 999`

func timeOut(flags ...string) []string {
	return slices.Concat([]string{"run", "--timeout", "3s", "--kill-after", "100ms"}, flags)
}

func TestAChildCannotOutliveItsTimeOutThroughItsKeeper(t *testing.T) {
	needLandlock(t)
	testkit.Need(t, "prlimit")
	for name, c := range map[string]struct{ profile, abuse, want string }{
		"its limits, unshielded": {"strict", `prlimit --pid $PPID --nofile=0:0 --as=0:0 --stack=0:0 --nproc=0:0 --sigpending=0:0 --data=0:0 && echo done`, "done\n"},
		"its limits, shielded":   {"agent", `prlimit --pid $PPID --nofile=0:0 --cpu=0:0 || prlimit --pid $$ --core=0:0 && echo own`, "own\n"},
		"hermex's descriptors":   {"agent", `prlimit --pid $(cut -d' ' -f4 /proc/$PPID/stat) --nofile=0:0 && echo done`, "done\n"},
		"a stop":                 {"strict", `kill -STOP $PPID && echo done`, "done\n"},
		"its priority":           {"agent", `renice -n 19 -p $PPID >/dev/null && echo done`, "done\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachUser(t, func(t *testing.T, _ string, as func(*exec.Cmd) *exec.Cmd) {
				if o := outcomeOf(as(command("hermex", timeOut("-p", c.profile, "--sh", c.abuse+"; "+survivors)...))); o.status != 124 || o.stdout != c.want+"up\n" {
					t.Errorf("%+v", o)
				}
			})
		})
	}
}

func TestTheTreeEndsWhicheverProcIsMounted(t *testing.T) {
	unshare := []string{testkit.Need(t, "unshare"), "--map-root-user", "--pid", "--fork", "--kill-child"}
	if command(unshare[0], append(unshare[1:], "true")...).Run() != nil {
		testkit.Lacks(t, "user namespaces")
	}
	// A shell is the namespace's first process, so the namespace outlives hermex. The bystander is outside the tree.
	const caller = `sleep 999 & bystander=$!; hermex "$@" | cat; kill $bystander && echo spared`
	graceful := `trap 'echo clean; exit' TERM; echo up; sleep 999 & wait`
	for name, c := range map[string]struct {
		prepare string
		args    []string
		want    string
	}{
		"an outer one":           {":", timeOut("--sh", survivors), "up\n"},
		"an outer one, gently":   {":", timeOut("--kill-after", "1h", "--sh", "sh -c \""+graceful+"\"; :"), "up\nclean\n"},
		"an outer one, a daemon": {":", []string{"run", "--leftovers", "end", "--kill-after", "1h", "--sh", "setsid sleep 999 & echo up"}, "up\n"},
		"none":                   {"mount -t tmpfs none /proc", timeOut("--sh", survivors), "up\n"},
		"none, gently":           {"mount -t tmpfs none /proc", timeOut("--kill-after", "1s", "--sh", graceful), "up\nclean\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if strings.HasPrefix(name, "none") && testkit.Racing() {
				t.Skip("the race detector's runtime needs /proc; the run without it covers this")
			}
			o := outcomeOf(command(unshare[0], slices.Concat(unshare[1:], []string{"--mount", "sh", "-c", c.prepare + " && { " + caller + "; }", "sh"}, c.args)...))
			if o.stdout != c.want+"spared\n" {
				t.Errorf("%+v", o)
			}
		})
	}
}

func TestASignalEndsTheWaitForLeftovers(t *testing.T) {
	for leftovers, want := range map[string]int{"end": 3, "wait": 128 + 15} {
		cmd, out := startInSession(t, "run", "--leftovers", leftovers, "--kill-after", "1h", "--sh", "sleep 999 & echo pid $!; echo pid $$; exit 3")
		leftover, child := out.pid(t), out.pid(t)
		testkit.Eventually(t, "the child has exited", func() bool { return testkit.State(child) == "" })
		if _ = cmd.Process.Signal(unix.SIGTERM); testkit.Status(cmd.Wait()) != want || testkit.State(leftover) != "" {
			t.Errorf("%s: %v", leftovers, cmd.ProcessState)
		}
	}
}

func TestAFilterThatKillsIsNeverFatal(t *testing.T) {
	needLandlock(t)
	dir := t.TempDir()
	key, under := write(t, dir+"/key", "sesame", 0o600), func(calls string, args ...string) outcome {
		return outcomeOf(command("child", append([]string{"forbid", calls}, args...)...))
	}
	if o := under("ipc", "sh", "-c", "exec "+testkit.Need(t, "bash")+" -c 'true | true'"); o.status != 128+int(unix.SIGSYS) && testkit.InCI() {
		t.Fatalf("the filter does not kill: %+v", o)
	}
	for mode, run := range modes {
		hermex := func(calls string, args ...string) outcome {
			return under(calls, slices.Concat([]string{"hermex"}, run, args)...)
		}
		if o := hermex("landlock", "-v", "-p", "agent", "echo", "ran"); o.stdout != "ran\n" || !strings.Contains(o.stderr, `shield="unavailable: `) {
			t.Errorf("%s, auto: %+v", mode, o)
		}
		if o := hermex("landlock", "--shield", "required", "echo", "ran"); o.status != 125 || !strings.Contains(o.stderr, "@sandbox") {
			t.Errorf("%s, required: %+v", mode, o)
		}
		if o := hermex("capset", "--shield", "required", "grep", "CapPrm", "/proc/self/status"); o.status != 0 || hasSysAdmin(o.stdout) {
			t.Errorf("%s, capset: %+v", mode, o)
		}
		if o := hermex("ipc", "--stdin-file", key, "cat"); o != (outcome{stdout: "sesame"}) {
			t.Errorf("%s, a secret: %+v", mode, o)
		}
		if o := hermex("ipc", "--stdin-file", "/dev/null", "cat"); o.status != 125 || !strings.Contains(o.stderr, "forbids memfd_create") {
			t.Errorf("%s, a secret in no regular file: %+v", mode, o)
		}
		if o := hermex("close_range", "echo", "ran"); o != (outcome{stdout: "ran\n"}) {
			t.Errorf("%s, close_range: %+v", mode, o)
		}
	}
	if o := under("landlock", "hermex", "explain", "-p", "agent"); o.status != 0 || !strings.Contains(o.stdout, "unavailable: ") {
		t.Errorf("explain: %+v", o)
	}
	if o := under("signalfd", "hermex", "run", "--timeout", "1m", "true"); o.status != 125 || !strings.Contains(o.stderr, "signalfd4") {
		t.Errorf("the keeper's calls: %+v", o)
	}
}

// hasSysAdmin reads a capability line of /proc/PID/status, where that is bit 21.
func hasSysAdmin(line string) bool {
	digits := strings.TrimSpace(line)
	return len(digits) < 6 || strings.ContainsRune("2367abef", rune(digits[len(digits)-6]))
}
