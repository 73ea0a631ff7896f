package lab

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

type keys = map[string]any

// A site is a made-up caller: a home with a project in it, and an environment that trusts the lab's servers.
type site struct {
	t             testing.TB
	home, project string
	environ       []string
	user          *syscall.Credential // nil for the lab's root
}

// newSite is an ordinary user's if the tests run as root. Otherwise the caller is root of the lab's user namespace.
func newSite(t testing.TB, environ ...string) *site {
	t.Helper()
	s := newRootSite(t, environ...)
	if asRoot {
		const nobody = 65534
		s.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		s.own()
	}
	return s
}

func newRootSite(t testing.TB, environ ...string) *site {
	t.Helper()
	if noLab != nil {
		testkit.Lacks(t, noLab.Error())
	}
	testkit.Need(t, "curl")
	s := &site{t: t, home: t.TempDir()}
	s.project = s.home + "/project"
	s.must(errors.Join(os.Chmod(filepath.Dir(s.home), 0o755), os.Mkdir(s.project, 0o755)))
	s.write("ca.pem", string(labCA().pem))
	s.environ = append([]string{"PATH=" + bin + ":" + testkit.Path, "HOME=" + s.home, "SSL_CERT_FILE=" + s.home + "/ca.pem"}, environ...)
	return s
}

// forBoth runs a test as root and as an ordinary user.
func forBoth(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("root", func(t *testing.T) { test(t, newRootSite(t)) })
	t.Run("user", func(t *testing.T) {
		s := newSite(t)
		if s.user == nil {
			testkit.Lacks(t, "root, to be a second user in the lab")
		}
		test(t, s)
	})
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// own gives the site's user all that is in the home.
func (s *site) own() {
	if s.user != nil {
		s.must(filepath.Walk(s.home, func(path string, _ os.FileInfo, _ error) error {
			return os.Lchown(path, int(s.user.Uid), int(s.user.Gid))
		}))
	}
}

// write takes a path in the home.
func (s *site) write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.home, name)
	syscall.ForkLock.RLock() // a fork in another test must not hold the file open for writing when it is executed
	err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o700))
	syscall.ForkLock.RUnlock()
	s.must(err)
	s.own()
	return path
}

// command takes a bare name for one of the three programs, or for lab, which is this binary.
func (s *site) command(name string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(name) {
		name = filepath.Join(bin, name)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.project, s.environ, &syscall.SysProcAttr{Credential: s.user}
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

func (s *site) hermex(args ...string) outcome { return outcomeOf(s.command("hermex", args...)) }

// runArgs takes flags with spaces between them.
func runArgs(flags, script string) []string {
	return append(append([]string{"run", "-p", "tls"}, strings.Fields(flags)...), "--sh", script)
}

func (s *site) run(flags, script string) outcome { return s.hermex(runArgs(flags, script)...) }

// expect wants the script to print just that and to succeed, with no word from hermex.
func (s *site) expect(flags, script, stdout string) {
	s.t.Helper()
	if o := s.run(flags, script); o != (outcome{stdout: stdout}) {
		s.t.Errorf("%s: %s\ngot %+v, want %q", flags, script, o, stdout)
	}
}

// A shell is a launch that runs one line at a time.
type shell struct {
	*exec.Cmd
	t      testing.TB
	input  io.WriteCloser
	output *bufio.Reader
	stderr bytes.Buffer
}

func (s *site) shell(flags string) *shell {
	s.t.Helper()
	sh := &shell{Cmd: s.command("hermex", runArgs(flags, `while read -r line; do eval "$line" </dev/null 2>/dev/null; printf '\0'; done`)...), t: s.t}
	sh.input, _ = sh.StdinPipe()
	output, _ := sh.StdoutPipe()
	sh.output, sh.Stderr = bufio.NewReader(output), &sh.stderr
	s.must(sh.Start())
	s.t.Cleanup(func() { _ = sh.Process.Kill(); _ = sh.Wait() })
	sh.do(":")
	return sh
}

// do returns what the line prints.
func (sh *shell) do(line string) string {
	sh.t.Helper()
	_, _ = io.WriteString(sh.input, line+"\n")
	text, err := sh.output.ReadString(0)
	if err != nil {
		sh.t.Fatalf("%s: the launch has ended: %s", line, sh.end())
	}
	return strings.TrimSpace(text[:len(text)-1])
}

// end returns what hermex has said.
func (sh *shell) end() string {
	sh.input.Close()
	_ = sh.Wait()
	return sh.stderr.String()
}
