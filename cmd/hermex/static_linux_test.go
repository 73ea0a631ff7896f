package main

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// TestBothKindsOfWrapperAgree calls a script wrapper and a static one for each architecture in the same way.
func TestBothKindsOfWrapperAgree(t *testing.T) {
	dir := t.TempDir()
	const show = `tr '\0' '|' </proc/$$/cmdline; echo; tr '\0' '|' </proc/$$/environ; echo; pwd; grep SigIgn /proc/$$/status; ls /proc/$$/fd; :`
	for file, content := range map[string]string{"second/later": "#!/bin/sh\necho second", "first/orphan": "#!/no/such/sh", "first/text": "words"} {
		write(t, dir+"/"+file, content, 0o755)
	}
	for _, file := range []string{"first/later", "first/plain", "first/folder/x"} {
		write(t, dir+"/"+file, "", 0o644)
	}
	path := []string{"--set", "PATH=/nowhere:" + dir + "/first:" + dir + "/second:" + testkit.Path}
	const call = `"$@" 5</dev/null 7</dev/null 8</dev/null`
	many := strings.Fields(strings.Repeat("x ", 5000))

	for _, c := range []struct {
		name       string
		wrap, args []string
		call       string
		status     int
		want       string // a part of the output
	}{
		{name: "argv and environment", wrap: []string{"--set", "A=é \n'", "sh", "-c", show}, args: []string{"", "-x", "\xff"}, want: "||-x|\xff|\nA=é \n'|LC_ALL=C|PATH="},
		{name: "descriptors", wrap: []string{"sh", "-c", show}, want: "0\n0\n1\n2\n"},
		{name: "process keys", wrap: []string{"--keep-fd=7", "--ignore-signal=PIPE", "-C", dir, "sh", "-c", show}, want: "1000\n0\n1\n2\n7\n"},
		{name: "no close_range", wrap: []string{"--keep-fd=7", "sh", "-c", show}, call: "child without close_range " + call, want: "2\n7\n"},
		{name: "closed stream", wrap: []string{"readlink", "/proc/self/fd/0"}, call: `"$@" <&-`, want: "/dev/null"},
		{name: "many arguments", wrap: slices.Concat([]string{"sh", "-c", "echo $#"}, many), args: many, want: "9999"},
		{name: "exit status", wrap: []string{"sh", "-c", "exit 9"}, status: 9},
		{name: "past a file that cannot run", wrap: []string{"later"}, want: "second"},
		{name: "missing", wrap: []string{"nonesuch"}, status: 127},
		{name: "missing path", wrap: []string{"/no/such"}, status: 127},
		{name: "not executable", wrap: []string{"plain"}, status: 126},
		{name: "folder", wrap: []string{"folder"}, status: 126},
		{name: "no interpreter", wrap: []string{"orphan"}, status: 126},
		{name: "unknown format", wrap: []string{"text"}, status: 126},
		{name: "missing folder", wrap: []string{"-C", "/nowhere", "true"}, status: 125},
		{name: "missing descriptor", wrap: []string{"--keep-fd=19", "true"}, status: 125},
	} {
		t.Run(c.name, func(t *testing.T) {
			through := func(t *testing.T, emulator []string, kind ...string) outcome {
				file := t.TempDir() + "/wrapper"
				mustRun(t, command("hermex", slices.Concat([]string{"wrap", "-o", file}, kind, path, c.wrap)...))
				o := outcomeOf(command("sh", slices.Concat([]string{"-c", cmp.Or(c.call, call), "sh"}, emulator, []string{file}, c.args)...))
				if o.status != c.status || !strings.Contains(o.stdout, c.want) || (c.status >= 125) != strings.Contains(o.stderr, "\nhermex: hint: ") {
					t.Errorf("%q: %+v", kind, o)
				}
				return o
			}
			script := through(t, nil)
			for arch, emulator := range map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"} {
				t.Run(arch, func(t *testing.T) {
					var prefix []string
					if arch != runtime.GOARCH {
						prefix = []string{testkit.Need(t, emulator)}
					}
					if static := through(t, prefix, "--static", "--arch", arch); static.stdout != script.stdout {
						t.Errorf("script: %q\nstatic: %q", script.stdout, static.stdout)
					}
				})
			}
		})
	}
}

func TestAStaticWrapperSkipsItselfWhereverItIsMoved(t *testing.T) {
	for arch, emulator := range map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64"} {
		dir, made := t.TempDir(), t.TempDir()+"/made"
		mustRun(t, command("hermex", "wrap", "--static", "--arch", arch, "--set", fmt.Sprint("PATH=", dir, ":", testkit.Path), "-o", made, "echo", "once"))
		if err := os.Rename(made, dir+"/echo"); err != nil {
			t.Fatal(err)
		}
		cmd := command(dir + "/echo")
		if arch != runtime.GOARCH {
			cmd = command(testkit.Need(t, emulator), dir+"/echo")
		}
		if got := mustRun(t, cmd); got != "once\n" {
			t.Errorf("%s: %q", arch, got)
		}
	}
}

// Stored wrappers depend on where the manifest lies.
func TestStaticWrapperFormat(t *testing.T) {
	file := t.TempDir() + "/wrapper"
	mustRun(t, command("hermex", "wrap", "--static", "--set", "PATH=/bin", "-o", file, "true"))
	content, _ := os.ReadFile(file)
	if !strings.HasPrefix(string(content[176:]), "hermex static wrapper\nversion = 1\n") || len(content) > 4096 {
		t.Errorf("%d bytes, starting %q", len(content), content[:220])
	}
	f, err := elf.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP || segment.Flags&elf.PF_W != 0 && segment.Flags&elf.PF_X != 0 {
			t.Errorf("%+v", segment.ProgHeader)
		}
	}
}
