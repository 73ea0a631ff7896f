package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// bin holds the built hermex, and this test binary as "child".
var bin string

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "child" {
		childMain(os.Args[1], os.Args[2:])
		return
	}
	// Many of these tests wait for a time-out. The command line overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(max(5, runtime.NumCPU())))
	if !testkit.InCI() {
		_ = flag.Set("rapid.checks", "30")
	}
	var err error
	if bin, err = testkit.Build(false, "."); err == nil {
		err = copySelf(filepath.Join(bin, "child"))
	}
	status := 1
	if err == nil {
		status = testkit.Run(m)
	} else {
		fmt.Println(err)
	}
	_ = os.RemoveAll(bin)
	os.Exit(status)
}

// buildOthers puts the other programs in bin, for the few tests that need them.
var buildOthers = sync.OnceValue(func() error { return testkit.Go("build", "-o", bin, "../hermex-mcp", "../hermex-proxy") })

func copySelf(to string) error {
	self, err := os.ReadFile("/proc/self/exe")
	return errors.Join(err, os.WriteFile(to, self, 0o755))
}

func madeUpEnviron() []string {
	return []string{"PATH=" + bin + ":" + testkit.Path, "HOME=/home/made-up", "LANG=de_DE.UTF-8", "API_KEY=canary"}
}

// command starts in / with the made-up environment. A bare name is one of bin's, or else the machine's.
func command(name string, args ...string) *exec.Cmd {
	if name == "hermex" || name == "child" {
		name = filepath.Join(bin, name)
	}
	cmd := exec.Command(name, args...)
	cmd.Env, cmd.Dir = madeUpEnviron(), "/"
	return cmd
}

type outcome struct {
	stdout, stderr string
	status         int
}

func outcomeOf(cmd *exec.Cmd) outcome {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status := testkit.Status(cmd.Run())
	return outcome{stdout.String(), stderr.String(), status}
}

func mustRun(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	o := outcomeOf(cmd)
	if o.status != 0 {
		t.Fatalf("%q: %+v", cmd.Args, o)
	}
	return o.stdout
}

func write(t *testing.T, path, content string, mode os.FileMode) string {
	t.Helper()
	// A fork in another test must not hold the file open for writing when it is executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
		t.Fatal(err)
	}
	return path
}

// eachUser runs a test as root and as an ordinary user, each with a folder of its own.
func eachUser(t *testing.T, test func(t *testing.T, dir string, as func(*exec.Cmd) *exec.Cmd)) {
	const nobody = 65534
	for _, uid := range []int{0, nobody} {
		t.Run(map[int]string{0: "root", nobody: "user"}[uid], func(t *testing.T) {
			if uid == 0 && (os.Getuid() != 0 || !testkit.InCI()) {
				t.Skip("this part needs root, and runs only if CI is set")
			}
			dir, switches := t.TempDir(), uid != 0 && os.Getuid() == 0
			if switches {
				if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chown(dir, uid, uid)); err != nil {
					t.Fatal(err)
				}
			}
			test(t, dir, func(cmd *exec.Cmd) *exec.Cmd {
				if cmd.Dir = dir; switches {
					cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
				}
				return cmd
			})
		})
	}
}

// modes are the two ways in which run starts a child.
var modes = map[string][]string{"in place": {"run"}, "supervised": {"run", "--timeout", "1m"}}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(madeUpEnviron(), "WORK="+env.WorkDir)
			env.Values["t"] = env.T()
			return nil
		},
		Condition: func(condition string) (bool, error) {
			path, ok := strings.CutPrefix(condition, "exists:")
			if !ok {
				return false, errors.New("unknown condition")
			}
			_, err := os.Stat(path)
			return err == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N COMMAND... is exec with an exact exit status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := testkit.Status(ts.Exec(args[1], args[2:]...)); strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
			// need TOOL... ends the script without them, and puts the first one's folder in $FOLDER.
			"need": func(ts *testscript.TestScript, _ bool, tools []string) {
				for _, tool := range tools {
					if tool == "Landlock" && !testkit.HasLandlock() || tool != "Landlock" && testkit.Find(tool) == "" {
						testkit.Lacks(ts.Value("t").(testscript.T), tool)
					}
				}
				ts.Setenv("FOLDER", filepath.Dir(testkit.Find(tools[0])))
			},
			// expand FILE replaces $NAME in it.
			"expand": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o644))
			},
		},
	})
}

func TestWhichManifestIsInForce(t *testing.T) {
	t.Parallel()
	dir, err := testkit.Build(true, ".")
	defer os.RemoveAll(dir)
	if err != nil {
		t.Fatal(err)
	}
	from := func(flags ...string) outcome {
		cmd := command(dir+"/hermex", append(append([]string{"run"}, flags...), "printenv", "FROM")...)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "HERMEX_MANIFEST="+dir+"/manifest.toml", "HERMEX_PROFILE=inherit")
		return outcomeOf(cmd)
	}
	for _, name := range []string{"manifest", "packaged"} {
		write(t, dir+"/"+name+".toml", "[profiles.default.set]\nFROM = '"+name+"'", 0o644)
	}
	if o := from(); o != (outcome{stdout: "packaged\n"}) {
		t.Errorf("%+v", o)
	}
	if err := os.Symlink("real.toml", dir+"/system.toml"); err != nil {
		t.Fatal(err)
	}
	if o := from(); o.status != 125 {
		t.Errorf("a dangling system manifest gave way: %+v", o)
	}
	write(t, dir+"/real.toml", "[profiles.default.set]\nFROM = 'system'", 0o644)
	if a, b := from(), from("-m", "manifest.toml"); a.stdout != "system\n" || b.stdout != "manifest\n" {
		t.Errorf("%+v, %+v", a, b)
	}
}
