package wrapper_test

import (
	"bufio"
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/keeper"
)

// These tests need the library inside a program of its own.
func TestInAHostProgram(t *testing.T) {
	var flags []string
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = []string{"-race"}
	}
	host := build(t, "./testdata/host", flags...)
	// The shell is the host's parent, with a made-up environment.
	start := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command("sh", append([]string{"-c", `"$@"; :`, "sh", program}, args...)...)
		cmd.Env, cmd.Dir = []string{"PATH=" + hostPath, "API_KEY=canary"}, "/"
		return cmd
	}

	t.Run("its own init runs once, whatever variable it is given", func(t *testing.T) {
		cmd := start(host, "strict", "echo child")
		cmd.Env = append(cmd.Env, "HERMEX_KEEPER_FD=3")
		if out, err := cmd.CombinedOutput(); string(out) != "init\nchild\nshielded: false host is free: true\n" {
			t.Errorf("%q, %v", out, err)
		}
	})

	t.Run("its own init runs once under a supervised Exec", func(t *testing.T) {
		if out, err := start(host, "strict", "echo child $PPID | tr -d 0-9", "exec").CombinedOutput(); string(out) != "init\nchild \n" {
			t.Errorf("%q, %v", out, err)
		}
	})

	t.Run("it can be run and not read", func(t *testing.T) {
		const nobody = 65534
		closed := filepath.Join(filepath.Dir(host), "closed")
		content, err := os.ReadFile(host)
		if err := errors.Join(err, os.Chmod(write(t, closed, string(content)), 0o111), os.Chmod(filepath.Dir(filepath.Dir(host)), 0o755)); err != nil {
			t.Fatal(err)
		}
		for _, mode := range []string{"run", "exec"} {
			cmd := start(closed, "strict", "cat /proc/$PPID/comm", mode)
			if os.Getuid() == 0 {
				cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			}
			if out, err := cmd.CombinedOutput(); !strings.HasPrefix(string(out), "init\n(keeper)\n") {
				t.Errorf("%s: %q, %v", mode, out, err)
			}
		}
	})

	t.Run("the shield hides it and does not restrict it", func(t *testing.T) {
		if e, _ := open(t, nil, "code").Explain(wrapper.Request{}); e.Shield != "on" {
			lacks(t, "Landlock")
		}
		const peek = `host=$(cut -d' ' -f4 /proc/$PPID/stat); cat /proc/$host/environ /proc/$host/task/*/environ | grep -qa canary && echo found`
		for profile, want := range map[string]string{
			"strict": "init\nfound\nshielded: false host is free: true\n",
			"code":   "init\nshielded: true host is free: true\n",
		} {
			for _, mode := range []string{"run", "terminal"} {
				out, err := start(host, profile, "exec 2>/dev/null; "+peek, mode).Output()
				if strings.ReplaceAll(string(out), "\r", "") != want {
					t.Errorf("%s, %s: %q, %v", profile, mode, out, err)
				}
			}
		}
	})

	t.Run("when it is killed the tree dies", func(t *testing.T) {
		cmd := exec.Command(host, "strict", escapees+"wait")
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		var pids []int
		for lines := bufio.NewScanner(out); len(pids) < 3 && lines.Scan(); {
			if pid, err := strconv.Atoi(lines.Text()); err == nil {
				pids = append(pids, pid)
			}
		}
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); len(pids) != 3 {
			t.Fatalf("pids: %v", pids)
		}
		for _, pid := range pids {
			eventually(t, "the tree is gone", func() bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) })
		}
	})

	t.Run("setuid, it is no keeper and falls back on the process group", func(t *testing.T) {
		if os.Getuid() != 0 {
			t.Skip("making a setuid program takes root")
		}
		var mount unix.Statfs_t
		if noNewPrivs, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); noNewPrivs != 0 || unix.Statfs(host, &mount) != nil || mount.Flags&unix.ST_NOSUID != 0 {
			lacks(t, "setuid: the temporary folder is mounted nosuid, or no_new_privs is set")
		}
		const nobody = 65534
		if err := errors.Join(os.Chmod(filepath.Dir(filepath.Dir(host)), 0o755), os.Chown(host, nobody, nobody), os.Chmod(host, 0o755|os.ModeSetuid)); err != nil {
			t.Fatal(err)
		}
		out, err := start(host, "code", "id -u >/dev/null && echo child").Output()
		if !strings.HasPrefix(string(out), "init\nchild\nshielded: false") {
			t.Errorf("%q, %v", out, err)
		}
		// Whoever starts it as a stage could otherwise run anything as its owner.
		launch := keeper.Encode(&keeper.Launch{Spec: child.Spec{Path: "/bin/sh", Args: []string{"sh"}}})
		cmd := &exec.Cmd{Path: host, Args: []string{keeper.Stage}, Env: []string{keeper.Variable + "=0"}, Stdin: bytes.NewReader(launch)}
		if out, _ := cmd.Output(); cmd.ProcessState.ExitCode() != 125 || len(out) > 0 {
			t.Errorf("as a stage: %q, %v", out, cmd.ProcessState)
		}
	})
}

// Started again, a C program would run its own main, and without /proc no program can find itself.
func TestWithoutAKeeperTheProcessGroupEnds(t *testing.T) {
	embed := func(t *testing.T, mode string) []string {
		if !thorough() {
			t.Skip("linking Go into a C program is slow, so this runs only if CI is set, and without the race detector")
		}
		gcc := need(t, "gcc")
		library := build(t, "./testdata/host", "-tags=embedded", "-buildmode="+mode)
		source := write(t, library+"-main.c", "void HostMain(void); int main(void) { HostMain(); }")
		cmd := exec.Command(gcc, "-pthread", "-o", library+"-main", source, library)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return []string{library + "-main"}
	}
	for name, host := range map[string]func(*testing.T) []string{
		"C shared library": func(t *testing.T) []string { return embed(t, "c-shared") },
		"C archive":        func(t *testing.T) []string { return embed(t, "c-archive") },
		"no proc": func(t *testing.T) []string {
			hide := []string{need(t, "bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/proc"}
			if exec.Command(hide[0], append(hide[1:], "true")...).Run() != nil {
				lacks(t, "mount namespaces")
			}
			return append(hide, build(t, "./testdata/host"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			const script = `sleep 999 >/dev/null 2>&1 & echo $!; exec env -u PWD -u OLDPWD -u SHLVL -u _`
			argv := append(host(t), "code", script)
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Env = []string{"PATH=" + hostPath, "API_KEY=canary"}
			out, err := cmd.CombinedOutput()
			pid, rest, _ := strings.Cut(strings.TrimPrefix(string(out), "init\n"), "\n")
			if err != nil || !strings.HasPrefix(rest, "PATH="+hostPath+"\nshielded: false") {
				t.Fatalf("%q, %v", out, err)
			}
			// Its new parent may be slow to reap it.
			eventually(t, "the leftover has ended", func() bool {
				stat, err := os.ReadFile("/proc/" + pid + "/stat")
				return err != nil || strings.Contains(string(stat), ") Z ")
			})
		})
	}
}

// The keeper runs before the host's packages only as long as it waits for nothing but syscall.
func TestTheKeeperImportsOnlySyscall(t *testing.T) {
	list := func(pkg string) []string {
		cmd := exec.Command(need(t, "go"), "list", "-deps", "-f", "{{if .Standard}}{{.ImportPath}}{{end}}", pkg)
		cmd.Env = hostEnviron
		out, err := cmd.Output()
		if err != nil {
			t.Fatal(err)
		}
		return slices.Sorted(strings.FieldsSeq(string(out)))
	}
	if got, want := list("./internal/forked/keeper"), list("syscall"); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
