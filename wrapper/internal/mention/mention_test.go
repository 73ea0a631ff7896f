package mention

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // the command line overrides it

func TestWhatCallersWrite(t *testing.T) {
	for line, want := range map[string][]int{
		"diff /dev/fd/63 /proc/self/fd/11":           {63, 11},
		"dd if=/dev/fd/5 of=/dev/fd/6/x":             {5, 6},
		"gpg --passphrase-fd 3 --status-fd=4 file 9": {3, 4},
		"openssl enc -pass fd:3":                     {3},
		"sleep 7 /dev/fd/ /dev/fd/x /proc/1/fd/7":    nil,
		"x --passphrase-fd 3x /dev/fd/12345678901":   nil,
	} {
		if got := InArguments(strings.Fields(line)); !slices.Equal(got, want) {
			t.Errorf("%s: %v", line, got)
		}
	}
	for entry, want := range map[string][]int{
		"MAKEFLAGS= -j4 --jobserver-auth=3,4":                           {3, 4},
		"CARGO_MAKEFLAGS=-j --jobserver-fds=8,9 --jobserver-auth=10,11": {10, 11, 8, 9},
		"MAKEFLAGS=--jobserver-auth=fifo:/tmp/GMfifo1":                  nil,
		"MAKEFLAGS=--jobserver-auth=-2,-2":                              nil,
		"NODE_CHANNEL_FD=3":                                             {3},
		"BASH_XTRACEFD=19":                                              {19},
		"KUBECONFIG=/dev/fd/63":                                         {63},
		"RETRIES=3":                                                     nil,
	} {
		name, value, _ := strings.Cut(entry, "=")
		if got := InVariable(name, value); !slices.Equal(got, want) {
			t.Errorf("%s: %v", entry, got)
		}
	}
}

func TestAPathIsFoundWhateverSurroundsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fd := rapid.IntRange(0, 1<<20).Draw(t, "fd")
		text := fmt.Sprint(rapid.String().Draw(t, "before"), rapid.SampledFrom(Paths).Draw(t, "path"), fd, rapid.StringMatching(`(\D.*)?`).Draw(t, "after"))
		if !slices.Contains(InArguments([]string{text}), fd) || !slices.Contains(InVariable("A", text), fd) {
			t.Fatalf("%q", text)
		}
	})
}

func FuzzMention(f *testing.F) {
	f.Add("--jobserver-auth=3,4 /dev/fd/5")
	f.Fuzz(func(t *testing.T, text string) {
		for _, fd := range slices.Concat(InArguments([]string{OptionEnd, text}), InVariable(NameEnd, text)) {
			if !strings.Contains(text, fmt.Sprint(fd)) {
				t.Errorf("%q does not speak of %d", text, fd)
			}
		}
	})
}
