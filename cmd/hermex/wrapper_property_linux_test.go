package main

import (
	"errors"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

var (
	anyName = rapid.SampledFrom([]string{"A", "a", "AB", "A0", "X_FD", "XFD", "FD", "FDS", "MAKEFLAGS", "PWD", "LC_ALL", "PATH", "API_KEY"})

	anyDigits = rapid.SampledFrom([]string{"3", "4", "5", "6", "7", "8", "9", "10", "03", "000000004", "0000000005", "1", "99"})
	anyPiece  = rapid.SampledFrom([]string{
		"/dev/fd/", "/proc/self/fd/", "-fd=", "fd:", "-fd", "--jobserver-auth=", "--jobserver-fds=",
		"/dev/fd", "dev/fd/", "-f", "/", ":", ",", "=", " ", "é", "\n",
	})
	anyJobserver = rapid.StringMatching(`(--jobserver-(auth|fds)=[3-9]?[,,:][3-9]? ?){1,2}`)
	// anyText is made of what names a descriptor, and of what nearly does.
	anyText = rapid.OneOf(anyDigits, rapid.Just("--in-fd"), anyJobserver, rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.OneOf(anyPiece, anyDigits), 0, 6).Draw(t, "pieces"), "")
	}))
	anyEntry = rapid.Custom(func(t *rapid.T) string {
		name := anyName.Draw(t, "name")
		return rapid.SampledFrom([]string{name + "=", name + "=", name + "=", name + "=\xff", name, "=" + name}).Draw(t, "start") + anyText.Draw(t, "value")
	})
)

// anyProfile returns the flags of one that a static wrapper can hold.
func anyProfile(t *rapid.T) []string {
	flags := []string{pathOf()}
	names := rapid.Permutation([]string{"A", "a", "AB", "A0", "X_FD", "XFD", "FD", "FDS", "MAKEFLAGS", "PWD", "LC_ALL", "API_KEY"}).Draw(t, "names")
	for _, name := range rapid.SliceOfN(anyName, 2, 12).Draw(t, "allow") {
		flags = append(flags, "--allow="+name)
	}
	for _, name := range rapid.SliceOfN(anyName, 0, 2).Draw(t, "set") {
		if name != "PATH" {
			flags = append(flags, "--set="+name+"="+anyText.Draw(t, "value"))
		}
	}
	for _, flag := range []string{"--need=" + names[0], "--deny=" + names[1], "--locale=inherit", "--dir=/dev", "--keep-fd=4"} {
		if rapid.IntRange(0, 3).Draw(t, flag) == 3 {
			flags = append(flags, flag)
		}
	}
	return flags
}

// startRaw keeps the duplicates and malformed entries that os/exec would take out. It returns standard output and the status.
func startRaw(t *testing.T, argv, env []string, inherited []*os.File) outcome {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	process, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Dir: "/", Env: append([]string{}, env...), Files: append([]*os.File{nil, writer, nil}, inherited...)})
	if err = errors.Join(err, writer.Close()); err != nil {
		t.Fatal(err)
	}
	out, _ := io.ReadAll(reader)
	state, err := process.Wait()
	if err != nil {
		t.Fatal(err)
	}
	return outcome{stdout: string(out), status: state.ExitCode()}
}

// firstOfEachName is for qemu, which hands its guest only the last of several entries with one name.
func firstOfEachName(env []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, ok := strings.Cut(entry, "=")
		repeated := seen[name]
		seen[name] = repeated || ok
		return repeated || !ok
	})
}

func TestBothKindsOfWrapperAgreeOnRandomInput(t *testing.T) {
	t.Parallel()
	dir, kinds := t.TempDir(), wrapperKinds()
	if !testkit.Thorough() { // the other architecture still meets the fixed cases
		kinds = slices.DeleteFunc(kinds, func(k wrapperKind) bool { return k.emulator != "" })
	}
	for i, k := range kinds {
		if k.emulator != "" {
			kinds[i].emulator = testkit.Need(t, k.emulator)
		}
	}
	open := func(name string, flags int, lock bool) *os.File {
		f, err := os.OpenFile(dir+"/"+name, flags, 0o644)
		if err == nil && lock {
			err = unix.Flock(int(f.Fd()), unix.LOCK_EX)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	if err := unix.Mkfifo(dir+"/pipe", 0o644); err != nil {
		t.Fatal(err)
	}
	files := map[string]*os.File{
		"plain": open("plain", os.O_CREATE, false), "path": open("plain", unix.O_PATH, false),
		"locked": open("locked", os.O_CREATE, true), "locked pipe": open("pipe", os.O_RDWR, true),
	}
	// A static wrapper takes a short cut where poll sees no descriptor, and another where there are also many arguments.
	anyFiles := rapid.OneOf(
		rapid.SliceOfN(rapid.SampledFrom([]string{"plain", "plain", "plain", "path", "closed", "locked", "locked pipe"}), 8, 8),
		rapid.SliceOfN(rapid.SampledFrom([]string{"path", "closed"}), 8, 8))
	anyPadding := rapid.SampledFrom([][]string{nil, make([]string, 100)})
	const show = `cat /proc/$$/cmdline /proc/$$/environ; echo; ls -m /proc/$$/fd; :`

	rapid.Check(t, func(r *rapid.T) {
		wrap := slices.Concat(anyProfile(r), []string{"sh", "-c", show}, rapid.SliceOfN(anyText, 0, 2).Draw(r, "fixed arguments"))
		var starts [][]string
		for _, k := range kinds {
			starts = append(starts, k.wrap(t, dir+"/"+k.name, wrap...))
		}
		for range 2 {
			args, env := rapid.SliceOfN(anyText, 0, 5).Draw(r, "arguments"), rapid.SliceOfN(anyEntry, 4, 20).Draw(r, "environment")
			args = append(args, anyPadding.Draw(r, "padding")...)
			var inherited []*os.File
			for _, name := range anyFiles.Draw(r, "descriptors from 3 on") {
				inherited = append(inherited, files[name])
			}
			script := startRaw(t, slices.Concat(starts[0], args), env, inherited)
			if script.status != 125 && !strings.Contains(script.stdout, "\n0, 1") {
				r.Fatalf("script: %#v", script)
			}
			for i, k := range kinds[1:] {
				given := env
				if k.emulator != "" {
					given = firstOfEachName(env)
				}
				if static := startRaw(t, slices.Concat(starts[i+1], args), given, inherited); static != script {
					r.Fatalf("script: %#v\n%s: %#v", script, k.name, static)
				}
			}
		}
	})
}
