package main

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// TestForkedCodeNeedsNoRuntime follows every call of the code that runs after a fork, as the
// compiler really emits it. See package wrapper/internal/forked/raw.
func TestForkedCodeNeedsNoRuntime(t *testing.T) {
	t.Parallel()
	const internal = "github.com/hermex-dev/hermex/wrapper/internal/forked/"
	roots := []string{internal + "keeper.(*keeper).fork", internal + "mounts.(*Program).forkAndRun", internal + "filter.forkAndTry"}
	// These are leaves in assembly, or report an index that is out of range.
	harmless := regexp.MustCompile(`^(syscall\.RawSyscall6|runtime\.(duff|memmove|memclr|panic|goPanic))`)
	call := regexp.MustCompile(`\s(?:CALL|JMP) (\S+)\(SB\)`)
	for mode, flags := range map[string][]string{"as tested": nil, "for a debugger": {"-gcflags=all=-N -l"}, "with coverage": {"-cover"}} {
		t.Run(mode, func(t *testing.T) {
			hermex := bin + "/hermex" // which under -race has the race detector
			if flags != nil {
				if !testkit.Thorough() {
					t.Skip("another build is slow, so this runs only if CI is set, and without the race detector")
				}
				hermex = t.TempDir() + "/hermex"
				if err := testkit.Go(slices.Concat([]string{"build", "-o", hermex}, flags, []string{"."})...); err != nil {
					t.Fatal(err)
				}
			}
			if o := outcomeOf(command(hermex, "run", "-p", "code", "--timeout", "1m", "--kill-after", "10ms", "--sh", "trap '' TERM; sleep 999 & exit 3")); o.status != 3 {
				t.Errorf("%+v", o)
			}
			listing, err := testkit.GoOutput("tool", "objdump", "-s", regexp.QuoteMeta(internal), hermex)
			if err != nil {
				t.Fatal(err)
			}
			bodies := map[string]string{}
			for _, function := range strings.Split("\n"+listing, "\nTEXT ")[1:] {
				name, body, _ := strings.Cut(function, "(SB)")
				bodies[name] = body
			}
			reached := slices.Clone(roots)
			for i := 0; i < len(reached); i++ {
				if bodies[reached[i]] == "" {
					t.Fatalf("%s is missing from the %s binary", reached[i], runtime.GOARCH)
				}
				for _, match := range call.FindAllStringSubmatch(bodies[reached[i]], -1) {
					switch callee := match[1]; {
					case i < 2 && strings.HasPrefix(callee, "runtime.morestack"): // before the fork
					case harmless.MatchString(callee) || slices.Contains(reached, callee):
					case strings.HasPrefix(callee, internal):
						reached = append(reached, callee)
					default:
						t.Errorf("%s calls %s", reached[i], callee)
					}
				}
			}
			if len(reached) < 15 {
				t.Errorf("only these were followed: %q", reached)
			}
		})
	}
}
