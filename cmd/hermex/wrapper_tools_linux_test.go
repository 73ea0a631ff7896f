package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// These tests put each kind of wrapper in front of real programs.

func TestAWrapperPassesProcessSubstitutions(t *testing.T) {
	testkit.Need(t, "diff")
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir := t.TempDir()
		diff := k.wrap(t, dir+"/diff", pathOf(), "diff")
		if o := outcomeOf(boundedBash(t, dir, `"$@" <(echo a) <(echo a)`, diff...)); o != (outcome{}) {
			t.Errorf("equal: %+v", o)
		}
		if o := outcomeOf(boundedBash(t, dir, `"$@" <(echo a) <(echo b)`, diff...)); o.status != 1 || !strings.Contains(o.stdout, "< a\n---\n> b") {
			t.Errorf("different: %+v", o)
		}
	})
}

func TestAWrapperKeepsItsCallersLock(t *testing.T) {
	testkit.Need(t, "flock")
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir := t.TempDir()
		probe := k.wrap(t, dir+"/probe", pathOf(), "sh", "-c", "flock -n lock echo free || echo held")
		if got := mustRun(t, boundedBash(t, dir, `"$@"; flock -F lock "$@"; flock -F -s lock "$@"`, probe...)); got != "free\nheld\nheld\n" {
			t.Errorf("%q", got)
		}
	})
}

func TestAWrappedMakeSharesTheJobserver(t *testing.T) {
	testkit.Need(t, "make")
	// From version 4.4 on, make hands down a named pipe unless it is asked for descriptors.
	const outer = `make -s -j4 $(make --help | grep -o -m1 -e --jobserver-style | sed s/$/=pipe/) INNER="$*"`
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir := t.TempDir()
		// Each job writes to a pipe that the other reads, so they finish only side by side.
		write(t, dir+"/Makefile", "all:\n\t+$(INNER) -s a b\na:\n\techo met >pipe\nb:\n\tcat pipe\n", 0o644)
		inner := k.wrap(t, dir+"/make", pathOf(), "--allow=MAKEFLAGS", "make")
		if o := outcomeOf(boundedBash(t, dir, "mkfifo pipe; "+outer, inner...)); o != (outcome{stdout: "met\n"}) {
			t.Errorf("%+v", o)
		}
	})
}

func TestALinkChoosesWhatAWrappedXZDoes(t *testing.T) {
	testkit.Need(t, "xz")
	eachKind(t, func(t *testing.T, k wrapperKind) {
		for flag, decompresses := range map[string]bool{"--locale=C": false, "--argv0=inherit": true} {
			dir := t.TempDir()
			k.wrap(t, dir+"/bin/xz", pathOf(dir+"/bin"), flag, "xz")
			unxz := k.start(linkTo(t, "xz", dir+"/bin/unxz"))
			if got := mustRun(t, boundedBash(t, dir, `echo text | xz | "$@"`, unxz...)); (got == "text\n") != decompresses {
				t.Errorf("%s: %q", flag, got)
			}
		}
	})
}

func TestAnInheritedNameMustBeAListedCommand(t *testing.T) {
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir := t.TempDir()
		manifest := write(t, dir+"/m.toml", "[profiles.default]\nargv0 = 'inherit'\ncommands = ['cat', '/opt/listed']", 0o644)
		k.wrap(t, dir+"/cat", "-m", manifest, pathOf(), "cat")
		for name, listed := range map[string]bool{"cat": true, "listed": true, "list": false, "listed2": false, "unlisted": false} {
			link := linkTo(t, dir+"/cat", dir+"/listed/"+name)
			o := outcomeOf(boundedBash(t, dir, `"$@" /proc/self/cmdline`, k.start(link)...))
			if listed && o.stdout != link+"\x00/proc/self/cmdline\x00" || !listed && (o.status != 125 || !strings.Contains(o.stderr, "is not among the commands")) {
				t.Errorf("%s: %+v", name, o)
			}
		}
	})
}

// The kernel tells a script only its path, so a login shell's leading dash reaches just a static wrapper.
func TestOnlyAStaticWrapperHasTheTrueArgv0(t *testing.T) {
	eachKind(t, func(t *testing.T, k wrapperKind) {
		file := t.TempDir() + "/cat"
		start, want := k.wrap(t, file, pathOf(), "--argv0=inherit", "cat", "/proc/self/cmdline"), "-login"
		switch {
		case k.name == "script":
			want = file
		case k.emulator != "":
			start = slices.Insert(start, 1, "-0", want)
		}
		if got := mustRun(t, boundedBash(t, "/", `exec -a -login "$@"`, start...)); got != want+"\x00/proc/self/cmdline\x00" {
			t.Errorf("%q", got)
		}
	})
}

func TestAVirtualEnvironmentThroughAWrappedPython(t *testing.T) {
	python := testkit.Need(t, "/usr/bin/python3")
	for _, k := range nativeKinds() {
		for words, used := range map[string]bool{"python3": false, "--argv0=inherit python3": true, python: true} {
			dir := t.TempDir()
			wrapper := k.wrap(t, dir+"/bin/python3", append([]string{pathOf(dir+"/bin", "/usr/bin")}, strings.Fields(words)...)...)
			got := mustRun(t, boundedBash(t, dir, `"$@" -m venv --without-pip venv && venv/bin/python3 -c 'import sys; print(sys.prefix)'`, wrapper...))
			if (got == dir+"/venv\n") != used {
				t.Errorf("%s wrapper of %s: the prefix is %s", k.name, words, got)
			}
		}
	}
}
