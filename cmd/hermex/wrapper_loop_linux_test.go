package main

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// unmarked takes away the mark that a wrapped go or make may have left on the test itself.
const unmarked = "ulimit -Sx unlimited; "

func needUnlimitedLocks(t *testing.T) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &limit); err != nil || limit.Max != unix.RLIM_INFINITY {
		testkit.Lacks(t, "an unlimited ulimit -x")
	}
}

func wantLoop(t *testing.T, o outcome, wrapper, program string) {
	t.Helper()
	message := fmt.Sprintf("%s is in a loop: %q keeps starting it again\nhermex: hint: ", wrapper, program)
	if o.status != 126 || strings.Count(o.stderr, message) != 1 {
		t.Errorf("%+v", o)
	}
}

func TestALoopThroughAShimEnds(t *testing.T) {
	needUnlimitedLocks(t)
	eachKind(t, func(t *testing.T, k wrapperKind) {
		for _, how := range []string{"exec", "command"} {
			t.Run(how, func(t *testing.T) {
				dir := t.TempDir()
				// The shim counts its rounds in its argument, and gives up by itself if nothing stops it.
				shim := write(t, dir+"/shims/python3", fmt.Sprintf("#!/bin/sh\n[ $1 -lt 70 ] || exit 99\n%s %s \"$(command -v python3)\" $(($1 + 1))\nexit $?\n", how, k.emulator), 0o755)
				start := k.wrap(t, dir+"/bin/python3", pathOf(dir+"/bin", dir+"/shims"), "python3")
				if o := outcomeOf(boundedBash(t, dir, `ulimit -Sx 1000; "$@" 0`, start...)); o.status != 99 {
					t.Fatalf("with no room for a mark, there is no loop: %+v", o)
				}
				wantLoop(t, outcomeOf(boundedBash(t, dir, unmarked+`"$@" 0`, start...)), dir+"/bin/python3", shim)
			})
		}
	})
}

func TestALoopThroughAnotherProgramEnds(t *testing.T) {
	needUnlimitedLocks(t)
	nice := testkit.Need(t, "nice")
	for _, k := range nativeKinds() {
		t.Run(k.name, func(t *testing.T) {
			dir := t.TempDir()
			// nice follows the relative and empty entries of PATH, which hermex's own lookup does not.
			for _, flags := range [][]string{{pathOf(dir + "/bin")}, {pathOf("bin")}, {pathOf(""), "-C", dir + "/bin"}} {
				start := k.wrap(t, dir+"/bin/x", append(flags, "nice", "x")...)
				wantLoop(t, outcomeOf(boundedBash(t, dir, unmarked+`"$@"`, start...)), "x", nice)
			}
			start := k.wrap(t, dir+"/elsewhere/y", pathOf(dir+"/bin"), "nice", "link")
			link := linkTo(t, start[0], dir+"/bin/link")
			wantLoop(t, outcomeOf(boundedBash(t, dir, unmarked+`"$@"`, start...)), link, nice)
		})
	}
	t.Run("supervised", func(t *testing.T) {
		dir := t.TempDir()
		start := wrapperKinds()[0].wrap(t, dir+"/x", pathOf(dir), "--timeout=30s", "nice", "x")
		wantLoop(t, outcomeOf(boundedBash(t, dir, unmarked+`"$@"`, start...)), dir+"/x", nice)
	})
}

// Each has itself first on its path, so each takes the other for the program.
func TestALoopBetweenTwoWrappersEnds(t *testing.T) {
	needUnlimitedLocks(t)
	for _, first := range nativeKinds() {
		for _, second := range nativeKinds() {
			dir := t.TempDir()
			start := first.wrap(t, dir+"/a/true", pathOf(dir+"/a", dir+"/b"), "true")
			second.wrap(t, dir+"/b/true", pathOf(dir+"/b", dir+"/a"), "true")
			wantLoop(t, outcomeOf(boundedBash(t, dir, unmarked+`"$@"`, start...)), dir+"/a/true", dir+"/b/true")

			// Neither is on its own path now.
			first.wrap(t, dir+"/a/true", pathOf(dir+"/b"), "true")
			second.wrap(t, dir+"/b/true", pathOf(dir+"/a"), "true")
			wantLoop(t, outcomeOf(boundedBash(t, dir, unmarked+`"$@"`, start...)), dir+"/a/true", dir+"/b/true")
		}
	}
}

func TestAWrappedProgramMayStartItself(t *testing.T) {
	testkit.Need(t, "make")
	for _, k := range nativeKinds() {
		t.Run(k.name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir+"/Makefile", "all:\n\tif [ $(N) = 8 ]; then echo $(N); else make -s N=$$(($(N) + 1)); fi\n", 0o644)
			if got := mustRun(t, boundedBash(t, dir, `"$@" -s N=1`, k.wrap(t, dir+"/bin/make", pathOf(dir+"/bin"), "make")...)); got != "8\n" {
				t.Errorf("make: %q", got)
			}
			// Only depth counts, so a shell may start any number of shells one after the other.
			const wide = `n=0; while [ $n -lt 100 ] && sh -c 'sh -c :'; do n=$((n + 1)); done; echo $n`
			sh := k.wrap(t, dir+"/bin/sh", pathOf(dir+"/bin"), "sh")
			if got := mustRun(t, boundedBash(t, dir, `"$@"`, append(sh, "-c", wide)...)); got != "100\n" {
				t.Errorf("sh: %q", got)
			}
		})
	}
}

func TestTheMarkOfAWrapper(t *testing.T) {
	needUnlimitedLocks(t)
	const base = 1 << 62
	now := func() int64 {
		var now unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
			t.Fatal(err)
		}
		return now.Nano() / 1e9
	}
	eachKind(t, func(t *testing.T, k wrapperKind) {
		dir := t.TempDir()
		found := k.wrap(t, dir+"/bin/limit", pathOf(dir+"/bin"), "bash", "-c", "ulimit -x")
		hidden := k.wrap(t, dir+"/limit", pathOf(dir+"/bin"), "bash", "-c", "ulimit -x")
		for _, c := range []struct{ age, count, want int64 }{{0, 1, 2}, {1, 63, 64}, {6, 64, 1}, {-100, 64, 1}} {
			before := now()
			got := mustRun(t, boundedBash(t, dir, fmt.Sprintf(`ulimit -Sx %d; "$@"`, base+(before-c.age)<<8+c.count), found...))
			mark, _ := strconv.ParseInt(strings.TrimSpace(got), 10, 64)
			if seconds := (mark - base) >> 8; mark&0xff != c.want || seconds < before || seconds > now() {
				t.Errorf("%+v: %q", c, got)
			}
		}
		for _, c := range []struct {
			limits string
			start  []string
			want   string
		}{
			{"", found, "4611686"},
			{"", hidden, "unlimited\n"},
			{"ulimit -Sx 1000; ", found, "1000\n"},
			{fmt.Sprintf("ulimit -x %d; ", int64(base+5)), found, fmt.Sprintln(int64(base + 5))},
		} {
			if got := mustRun(t, boundedBash(t, dir, unmarked+c.limits+`"$@"`, c.start...)); !strings.HasPrefix(got, c.want) {
				t.Errorf("%+v: %q", c, got)
			}
		}
	})
}
