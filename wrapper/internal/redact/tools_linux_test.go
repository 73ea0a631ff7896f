package redact

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/internal/testkit"
)

func TestWhatRealToolsPrint(t *testing.T) {
	// Only the shell's own punctuation may surround the marker.
	want := regexp.MustCompile(`\A(\+ (: |X=)\$?'?)?\[redacted:A\]'?\n\z`)
	for _, shell := range []string{"bash", "dash"} {
		t.Run(shell, func(t *testing.T) {
			testkit.Need(t, shell)
			for _, value := range []string{token, "'it''s a fake'", "fake\nfake", "fake-é😀", "it's é\n\x1b\t\\ \x7f\xff\u0085", pem[:len(pem)-1]} {
				for _, script := range []string{`set -x; : "$V"`, `set -x; X=$V`, `printf %s "$V" | base64`} {
					for _, locale := range []string{"C", "C.UTF-8"} {
						cmd := exec.Command(shell, "-c", script)
						cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "V=" + value, "LC_ALL=" + locale, "PS4=+ "}
						out, err := cmd.CombinedOutput()
						if got := filtered(setOf(value), string(out), len(out)); err != nil || !want.MatchString(got) {
							t.Errorf("%s in %s: %q gave %q, %v", script, locale, out, got, err)
						}
					}
				}
			}
		})
	}
}

func TestWhatBashPrintsWithBackslashes(t *testing.T) {
	testkit.Need(t, "bash")
	for _, value := range []string{"fakeToken123", `fake$pass "word" \ (it's)*`, "fake-päss"} {
		for _, script := range []string{`set -x; [[ x == "$V" ]]; :`, `declare -p V`, `printf %q "$V"`} {
			for _, locale := range []string{"C", "C.UTF-8"} {
				cmd := exec.Command("bash", "-c", script)
				cmd.Env = []string{"V=" + value, "LC_ALL=" + locale}
				out, err := cmd.CombinedOutput()
				if got := filtered(setOf(value), string(out), len(out)); err != nil || !regexp.MustCompile(`(^|[ "'])\[redacted:A\]([ "']|$)`).MatchString(got) {
					t.Errorf("%s in %s: %q gave %q, %v", script, locale, out, got, err)
				}
			}
		}
	}
}
