package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

var sandboxRuntime = flag.String("srt", "", "the program srt of sandbox-runtime, for BenchmarkPaths to compare with")

// benchSite makes a home with five folders of keys and a project, and returns the environment for it.
func benchSite(b *testing.B) (home string, keys []string, attr *os.ProcAttr) {
	needNamespaces(b)
	home = b.TempDir()
	attr = &os.ProcAttr{Dir: home + "/project", Env: []string{"PATH=" + testkit.Path, "HOME=" + home}, Files: []*os.File{os.Stdin, nil, os.Stderr}}
	if *sandboxRuntime == "" { // private would show the toolchains of whoever runs this
		attr.Env[0] = "PATH=" + filepath.Dir(testkit.Need(b, "true")) + ":" + filepath.Dir(testkit.Need(b, "git"))
	}
	script := `mkdir project; cd project; git init -q; echo KEY=canary >.env; cd`
	for _, name := range []string{".ssh", ".aws", ".gnupg", ".kube", ".docker"} {
		keys, script = append(keys, filepath.Join(home, name)), script+"; mkdir "+name
	}
	cmd := command("sh", "-ec", script)
	if cmd.Dir, cmd.Env = home, attr.Env; cmd.Run() != nil {
		testkit.Lacks(b, "git")
	}
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { null.Close() })
	attr.Files[1] = null
	return home, keys, attr
}

// BenchmarkPaths starts true(1) with keys hidden, as root and as an ordinary user, who also needs a user namespace.
func BenchmarkPaths(b *testing.B) {
	home, keys, attr := benchSite(b)
	target, hermex := testkit.Need(b, "true"), []string{filepath.Join(bin, "hermex"), "run"}
	bwrap, hide := []string{testkit.Need(b, "bwrap"), "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--clearenv"}, hermex
	for _, folder := range keys {
		bwrap, hide = append(bwrap, "--tmpfs", folder, "--remount-ro", folder), append(hide, "--hide", folder)
	}
	all := []*contender{
		{name: "env -i", argv: []string{testkit.Need(b, "env"), "-i", target}},
		{name: "bwrap", argv: append(bwrap, target)},
		{name: "hermex run, hiding five folders", argv: append(hide, target)},
		{name: "hermex run -p sealed", argv: slices.Concat(hermex, []string{"-p", "sealed", target})},
		{name: "hermex run -p private", argv: slices.Concat(hermex, []string{"-p", "private", target})},
	}
	if *sandboxRuntime != "" {
		settings := fmt.Sprintf(`{"network": {"allowedDomains": [], "deniedDomains": []},
			"filesystem": {"denyRead": [%q, %q, %q, %q, %q, ".env"], "allowWrite": ["."], "denyWrite": []}}`, keys[0], keys[1], keys[2], keys[3], keys[4])
		if err := os.WriteFile(home+"/.srt-settings.json", []byte(settings), 0o644); err != nil {
			b.Fatal(err)
		}
		all = append(all, &contender{name: "sandbox-runtime", argv: []string{*sandboxRuntime, target}})
	}
	b.Run("yourself", func(b *testing.B) { race(b, all, 2, attr) })
	b.Run("nobody", func(b *testing.B) {
		if os.Getuid() != 0 {
			b.Skip("changing the user needs root")
		}
		if err := command("sh", "-ec", `chown -R 65534:65534 "$0"; chmod 755 "$0/.."`, home).Run(); err != nil {
			b.Fatal(err)
		}
		attr.Sys = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		race(b, all, 2, attr)
	})
}

// BenchmarkLargeWorkspace has 100,000 files in 11,110 folders, none of which sealed passes over.
func BenchmarkLargeWorkspace(b *testing.B) {
	_, _, attr := benchSite(b)
	for i := range 100_000 {
		folder := fmt.Sprintf("%s/d%d/d%d/d%d/d%d", attr.Dir, i/10_000, i/1000%10, i/100%10, i/10%10)
		if i%10 == 0 {
			_ = os.MkdirAll(folder, 0o755) // the next line tells
		}
		if err := os.WriteFile(fmt.Sprintf("%s/file-%d.js", folder, i), nil, 0o644); err != nil {
			b.Fatal(err)
		}
	}
	add := command("git", "add", "d*")
	if add.Dir, add.Env = attr.Dir, attr.Env; add.Run() != nil {
		b.Fatal("git add failed")
	}
	race(b, []*contender{
		{name: "find", argv: []string{testkit.Need(b, "find"), ".", "-name", ".env"}},
		{name: "hermex run -p sealed", argv: []string{filepath.Join(bin, "hermex"), "run", "-p", "sealed", "true"}},
		{name: "hermex run -p private", argv: []string{filepath.Join(bin, "hermex"), "run", "-p", "private", "true"}},
	}, 1, attr)
}

// BenchmarkManyRepositories has a workspace with 300 repositories in it, and one with 3,000.
func BenchmarkManyRepositories(b *testing.B) {
	_, _, attr := benchSite(b)
	var all []*contender
	for _, count := range []int{300, 3000} {
		workspace := fmt.Sprint(attr.Dir, count)
		for i := range count {
			git := fmt.Sprintf("%s/%d/.git/", workspace, i)
			if err := errors.Join(os.MkdirAll(git+"hooks", 0o755), os.WriteFile(git+"config", nil, 0o644), os.WriteFile(git+"HEAD", nil, 0o644)); err != nil {
				b.Fatal(err)
			}
		}
		all = append(all, &contender{name: fmt.Sprint(count), argv: []string{filepath.Join(bin, "hermex"), "run", "-p", "sealed", "--dir", workspace, "true"}})
	}
	race(b, all, 1, attr)
}
