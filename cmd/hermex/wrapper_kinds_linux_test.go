package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A wrapperKind is a script wrapper, or a static one for an architecture.
type wrapperKind struct {
	name     string
	flags    []string
	emulator string // empty if this machine runs it by itself
}

// wrapperKinds starts with the script, which the others must agree with.
func wrapperKinds() []wrapperKind {
	kinds := []wrapperKind{{name: "script"}}
	for _, k := range []wrapperKind{{name: "amd64", emulator: "qemu-x86_64"}, {name: "arm64", emulator: "qemu-aarch64"}} {
		if k.flags = []string{"--static", "--arch", k.name}; k.name == runtime.GOARCH {
			k.emulator = ""
		}
		kinds = append(kinds, k)
	}
	return kinds
}

// nativeKinds are those that another wrapper can exec.
func nativeKinds() []wrapperKind {
	return slices.DeleteFunc(wrapperKinds(), func(k wrapperKind) bool { return k.emulator != "" })
}

func eachKind(t *testing.T, test func(t *testing.T, k wrapperKind)) {
	for _, k := range wrapperKinds() {
		t.Run(k.name, func(t *testing.T) {
			if k.emulator != "" {
				if !testkit.InCI() {
					t.Skip("an emulator is slow, so this runs only if CI is set")
				}
				k.emulator = testkit.Need(t, k.emulator)
			}
			test(t, k)
		})
	}
}

// wrap writes a wrapper, and returns the words that start it.
func (k wrapperKind) wrap(t *testing.T, file string, args ...string) []string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		t.Fatal(err)
	}
	mustRun(t, command("hermex", slices.Concat([]string{"wrap", "-o", file}, k.flags, args)...))
	return k.start(file)
}

func (k wrapperKind) start(file string) []string {
	if k.emulator == "" {
		return []string{file}
	}
	return []string{k.emulator, file}
}

// linkTo makes a symbolic link, and returns its path.
func linkTo(t *testing.T, target, path string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
	return path
}

// boundedBash runs a script that has words as "$@". After a minute, timeout kills its whole process group.
func boundedBash(t *testing.T, dir, script string, words ...string) *exec.Cmd {
	t.Helper()
	cmd := command(testkit.Need(t, "timeout"), slices.Concat([]string{"-s", "KILL", "60", testkit.Need(t, "bash"), "-c", script, "bash"}, words)...)
	cmd.Dir = dir
	return cmd
}

// pathOf is the flag for a PATH on which these folders come before the machine's.
func pathOf(folders ...string) string {
	flag := "--set=PATH="
	for _, folder := range folders {
		flag += folder + ":"
	}
	return flag + testkit.Path
}
