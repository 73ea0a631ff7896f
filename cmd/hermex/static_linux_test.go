package main

import (
	"cmp"
	"debug/elf"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// TestBothKindsOfWrapperAgree calls a script wrapper and a static one for each architecture in the same way.
func TestBothKindsOfWrapperAgree(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const show = `tr '\0' '|' </proc/$$/cmdline; echo; tr '\0' '|' </proc/$$/environ; echo; pwd; grep SigIgn /proc/$$/status; ls /proc/$$/fd; :`
	for file, content := range map[string]string{"second/later": "#!/bin/sh\necho second", "first/orphan": "#!/no/such/sh", "first/text": "words"} {
		write(t, dir+"/"+file, content, 0o755)
	}
	for _, file := range []string{"first/later", "first/plain", "first/folder/x"} {
		write(t, dir+"/"+file, "", 0o644)
	}
	path := []string{pathOf("/nowhere", dir+"/first", dir+"/second")}
	const call = `"$@" 5</dev/null 7</dev/null 8</dev/null`
	many := strings.Fields(strings.Repeat("x ", 5000))
	large := strings.Repeat("x", 100<<10)
	// env and fds give the flags and a command that prints the child's environment, without PATH, or its descriptors.
	env := func(flags ...string) []string {
		return append(flags, "sh", "-c", `tr '\0' '\n' </proc/$$/environ | sed 's/^PATH=.*/PATH/' | tr '\n' '|'`)
	}
	fds := func(flags ...string) []string {
		return append(flags, "sh", "-c", `echo -n "["; ls -vm /proc/$$/fd; echo "]"`, "sh")
	}
	open := func(list string) string { return "[0, 1, 2" + list + "\n]" }
	const sockets = `LISTEN_PID=$$ exec "$@" 3</dev/null 4</dev/null 5</dev/null`
	listens := fds("--allow=LISTEN_PID", "--allow=LISTEN_FDS")
	const locks = `exec 6>a 9>b 300>c; flock 6; flock -s 300; `

	for _, c := range []struct {
		name       string
		wrap, args []string
		call       string
		status     int
		want       string // a part of the output
		says       string // a part of the message
		needs      string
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
		{name: "missing program and descriptor", wrap: []string{"--keep-fd=19", "nonesuch"}, status: 127},
		{name: "too large", wrap: []string{"true", large, large}, args: []string{large}, call: `ulimit -s 1024; "$@"`, status: 125, says: "too large"},

		{name: "allow", wrap: env("--allow=HOME", "--allow=Z", "--allow=ABSENT", "--set=B=2"), call: `Z='z=z' HOMES=1 HOM=1 "$@"`, want: "B=2|HOME=/home/made-up|LC_ALL=C|PATH|Z=z=z|"},
		{name: "order of names", wrap: env("--allow=A1", "--allow=A", "--set=A0=0"), call: `A1=1 A= "$@"`, want: "A=|A0=0|A1=1|LC_ALL"},
		{name: "the maker's value", wrap: env("--allow=HOME"), call: `unset HOME; "$@"`, want: "LC_ALL=C|PATH|"},
		{name: "a secret by its name", wrap: env("--allow=API_KEY"), want: "API_KEY=canary|"},
		{name: "deny and set win", wrap: env("--allow=A", "--allow=B", "--allow=C", "--deny=B*", "--set=C=set"), call: `A=1 B=1 C=1 "$@"`, want: "A=1|C=set|LC"},
		{name: "pinned names win", wrap: env("--allow=LC_ALL", "--allow=PATH"), call: `LC_ALL=POSIX "$@"`, want: "LC_ALL=C|"},
		{name: "inherited locale", wrap: env("--allow=LC_ALL", "--locale=inherit"), call: `LC_ALL=POSIX "$@"`, want: "LC_ALL=POSIX|"},
		{name: "PWD follows dir", wrap: env("--allow=PWD", "-C", dir), want: "|PWD=" + dir + "|"},
		{name: "no PWD to follow", wrap: env("--allow=PWD", "-C", dir, "--set=Z="), call: `env -u PWD "$@"`, want: "PATH|Z=|"},
		{name: "need", wrap: env("--need=A", "--need=B", "--set=B=2"), call: `A= "$@"`, want: "A=|B=2|"},
		{name: "unmet need", wrap: []string{"--need=HOME", "--need=TOKEN", "nonesuch"}, status: 125, says: "has not set: TOKEN\n"},

		{name: "unnamed descriptors", wrap: fds(), args: []string{"7", "/dev/fd7", "--fd", "x", "-fd", "7x", "/dev/fd/70"}, want: open("")},
		{name: "named by a path", wrap: append(fds(), "/dev/fd/5"), args: []string{"x=/proc/self/fd/8/y"}, want: open(", 5, 8")},
		{name: "named by an option", wrap: fds(), args: []string{"--status-fd=5,fd:8"}, want: open(", 5, 8")},
		{name: "named across both lists", wrap: append(fds(), "--passphrase-fd"), args: []string{"7"}, want: open(", 7")},
		{name: "high number", wrap: fds(), args: []string{"/dev/fd/300"}, call: `"$@" 300</dev/null 301</dev/null`, want: open(", 300")},
		{name: "announced by the caller", wrap: fds("--allow=X_FD", "--allow=F"), call: `X_FD=5 F=/dev/fd/8 Y_FD=7 ` + call, want: open(", 5, 8")},
		{name: "announced by the operator", wrap: fds("--allow=X_FD", "--set=X_FD=7"), call: `X_FD=5 ` + call, want: open(", 7")},
		{name: "jobserver", wrap: fds("--allow=MAKEFLAGS"), call: `MAKEFLAGS='-j --jobserver-auth=5,8 --jobserver-fds=7' ` + call, want: open(", 5, 8")},
		{name: "locks", wrap: fds(), call: locks + call, want: open(", 6, 300"), needs: "flock"},
		{name: "only a high lock", wrap: fds(), call: `exec 300>c; flock 300; "$@"`, want: open(", 300"), needs: "flock"},
		{name: "a lock at the table's end", wrap: fds(), call: `exec 256>c; flock 256; "$@"`, want: open(", 256"), needs: "flock"},
		{name: "a lock among many", wrap: fds(), call: `for n in {10..249}; do eval "exec $n</dev/null"; done; ` + locks + call, want: open(", 6, 300"), needs: "flock"},
		{name: "a lock under a low limit", wrap: fds(), call: `exec 6>a; flock 6; ulimit -n 64; "$@"`, want: open(", 6"), needs: "flock"},
		{name: "locks without close_range", wrap: fds(), args: []string{"fd:8"}, call: locks + "child without close_range " + call, want: open(", 6, 8, 300"), needs: "flock"},
		{
			name: "neither close_range nor proc", wrap: []string{"sh", "-c", "for n in 5 7 8; do (: <&$n) && echo -n $n; done; echo ."}, args: []string{"fd:7"},
			call: `ulimit -n 500; bwrap --dev-bind / / --tmpfs /proc child without close_range ` + call, want: "7.", needs: "bwrap",
		},
		{name: "keep all", wrap: fds("--keep-fd=all"), want: open(", 5, 7, 8")},
		{name: "sockets", wrap: listens, call: "LISTEN_FDS=2 " + sockets, want: open(", 3, 4")},
		{name: "another's sockets", wrap: listens, call: "LISTEN_FDS=2 " + strings.Replace(sockets, "$$", "1", 1), want: open("")},
		{name: "sockets that are not allowed", wrap: fds("--allow=LISTEN_FDS"), call: "LISTEN_FDS=2 " + sockets, want: open("")},
		{name: "too many sockets to believe", wrap: listens, call: "LISTEN_FDS=65536 " + sockets, want: open("")},
		{name: "missing socket", wrap: listens, call: "LISTEN_FDS=4 " + sockets, status: 125, says: "LISTEN_FDS announces"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.needs != "" {
				testkit.Need(t, c.needs)
			}
			var outputs []string
			eachKind(t, func(t *testing.T, k wrapperKind) {
				start := k.wrap(t, t.TempDir()+"/wrapper", slices.Concat(path, c.wrap)...)
				o := outcomeOf(boundedBash(t, dir, cmp.Or(c.call, call), slices.Concat(start, c.args)...))
				if o.status != c.status || !strings.Contains(o.stdout, c.want) || !strings.Contains(o.stderr, c.says) ||
					(c.status >= 125) != strings.Contains(o.stderr, "\nhermex: hint: ") {
					t.Errorf("%+v", o)
				}
				if outputs = append(outputs, o.stdout); o.stdout != outputs[0] {
					t.Errorf("script: %q\nstatic: %q", outputs[0], o.stdout)
				}
			})
		})
	}
}

// A wrapper is as readable as any program, and is often made where secrets are set.
func TestAWrapperHoldsNoValueOfItsMaker(t *testing.T) {
	eachKind(t, func(t *testing.T, k wrapperKind) {
		file := t.TempDir() + "/wrapper"
		start := k.wrap(t, file, pathOf(), "--need=API_KEY", "printenv", "API_KEY")
		content, _ := os.ReadFile(file)
		if got := mustRun(t, command(start[0], start[1:]...)); got != "canary\n" || strings.Contains(string(content), "canary") {
			t.Errorf("it prints %q, and holds %q", got, content)
		}
	})
}

func TestAWrapperSkipsItselfWhereverItIsMoved(t *testing.T) {
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir, made := t.TempDir(), t.TempDir()+"/made"
		k.wrap(t, made, pathOf(dir), "echo", "once")
		if err := os.Rename(made, dir+"/echo"); err != nil {
			t.Fatal(err)
		}
		if got := mustRun(t, boundedBash(t, dir, `"$@"`, k.start(dir+"/echo")...)); got != "once\n" {
			t.Errorf("%q", got)
		}
	})
}

// Stored wrappers depend on where the manifest lies.
func TestStaticWrapperFormat(t *testing.T) {
	file := t.TempDir() + "/wrapper"
	mustRun(t, command("hermex", "wrap", "--static", "--set", "PATH=/bin", "-o", file, "true"))
	content, _ := os.ReadFile(file)
	if !strings.HasPrefix(string(content[176:]), "hermex static wrapper\nversion = 1\n") || len(content) > 8192 {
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
