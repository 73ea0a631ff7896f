package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A site is a made-up home with a project in it, and a user who owns both.
type site struct {
	*testing.T
	dir, home, work string
	as              func(*exec.Cmd) *exec.Cmd
	env             []string
}

var whyNoNamespaces = sync.OnceValue(func() string {
	return outcomeOf(command("hermex", "run", "--hide", "/nowhere", "true")).stderr
})

func needNamespaces(t testing.TB) {
	if why := whyNoNamespaces(); why != "" {
		testkit.Lacks(t, "namespaces: "+why)
	}
}

// eachSite runs a test as root and as an ordinary user, in parallel with others.
func eachSite(t *testing.T, test func(s *site)) {
	needNamespaces(t)
	t.Parallel()
	eachUser(t, func(t *testing.T, dir string, as func(*exec.Cmd) *exec.Cmd) {
		dir, _ = filepath.EvalSymlinks(dir)
		s := &site{T: t, dir: dir, home: dir + "/home", work: dir, as: as}
		s.env = []string{"HOME=" + s.home, "GIT_CONFIG_NOSYSTEM=1"}
		s.sh(`mkdir -p home/project && printf '[user]\nname = a\nemail = a@example.org\n[init]\ndefaultBranch = main\n' >home/.gitconfig`)
		s.work = s.home + "/project"
		test(s)
	})
}

func (s *site) command(name string, args ...string) *exec.Cmd {
	cmd := s.as(command(name, args...))
	cmd.Dir, cmd.Env = s.work, append(cmd.Env, s.env...)
	return cmd
}

// sh runs a script outside hermex, which has to succeed.
func (s *site) sh(script string) string {
	s.Helper()
	return mustRun(s.T, s.command("sh", "-ec", script))
}

// under runs a script behind hermex. The flags are words.
func (s *site) under(flags, script string) outcome {
	return outcomeOf(s.command("hermex", slices.Concat([]string{"run"}, strings.Fields(flags), []string{"sh", "-c", script})...))
}

// want compares what a script prints behind hermex.
func (s *site) want(flags, script, stdout string) outcome {
	s.Helper()
	o := s.under(flags, script)
	if strings.TrimSpace(o.stdout) != stdout {
		s.Errorf("%s: %s\ngot  %+v\nwant %q", flags, script, o, stdout)
	}
	return o
}

// warned runs a script under sealed, where hermex has to say each text.
func (s *site) warned(script string, texts ...string) outcome {
	s.Helper()
	o := s.under("-p sealed", script)
	for _, text := range append(texts, "hermex: hint: ") {
		if !strings.Contains(o.stderr, text) {
			s.Errorf("%s: want %q, got %+v", script, text, o)
		}
	}
	return o
}

// silent runs one that has to succeed without a word from hermex.
func (s *site) silent(script string) string {
	s.Helper()
	o := s.under("-p sealed", script)
	if o.status != 0 || strings.Contains(o.stderr, "hermex:") {
		s.Errorf("%s: %+v", script, o)
	}
	return strings.TrimSpace(o.stdout)
}

// has compares what a script prints outside hermex.
func (s *site) has(script, stdout string) {
	s.Helper()
	if got := strings.TrimSpace(s.sh(script)); got != stdout {
		s.Errorf("%s\ngot  %q\nwant %q", script, got, stdout)
	}
}

func (s *site) refused(flags string, status int, texts ...string) {
	s.Helper()
	o := s.under(flags, "echo ran")
	if o.status != status || o.stdout != "" || slices.ContainsFunc(append(texts, "hint: "), func(text string) bool { return !strings.Contains(o.stderr, text) }) {
		s.Errorf("%s: want status %d and %q, got %+v", flags, status, texts, o)
	}
}

// snapshot describes every file of the site.
func (s *site) snapshot() (list []string) {
	err := filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		content := []byte{}
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		list = append(list, fmt.Sprintf("%s %v %q", strings.TrimPrefix(path, s.dir), entry.Type(), content))
		return err
	})
	if err != nil {
		s.Fatal(err)
	}
	return list
}

// sealedModes are the ways from `hermex run -p sealed` to its child: with redaction hermex stays.
var sealedModes = map[string]string{"supervised": "-p sealed", "in place": "-p sealed --redact=false"}

// attempt is this binary's main for what a shell cannot try. It prints "open" if that works.
func attempt(what string, args []string) {
	var err error
	switch what {
	case "connect":
		fd, _ := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: args[0]})
	case "handle": // it prints the handle of a file, or opens the file of a handle
		if len(args) == 1 {
			handle, _, _ := unix.NameToHandleAt(unix.AT_FDCWD, args[0], 0)
			fmt.Printf("%d %x\n", handle.Type(), handle.Bytes())
			return
		}
		var kind int32
		var data []byte
		_, _ = fmt.Sscanf(args[0]+" "+args[1], "%d %x", &kind, &data)
		here, _ := unix.Open(".", unix.O_RDONLY, 0)
		_, err = unix.OpenByHandleAt(here, unix.NewFileHandle(kind, data), unix.O_RDONLY)
	case "rename":
		err = os.Rename(args[0], args[1])
	case "shed": // in namespaces of its own, it leaves all mounts behind and then renames a file of the workspace
		here, _ := unix.Open(".", unix.O_PATH, 0)
		err = errors.Join(unix.Mount("none", "/tmp", "tmpfs", 0, ""), unix.Chdir("/tmp"), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH),
			unix.Renameat(here, args[0], here, args[1]))
	case "keyring":
		_, err = unix.AddKey("user", "made-up", []byte("canary"), unix.KEY_SPEC_PROCESS_KEYRING)
	case "type": // a pipe is no terminal, so only a filter answers EPERM
		if err = unix.IoctlSetPointerInt(1, unix.TIOCSTI, 'x'); errors.Is(err, syscall.ENOTTY) {
			err = nil
		}
	}
	if err == nil {
		fmt.Println("open")
	}
}
