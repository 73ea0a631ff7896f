package standin

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // a default; the command line overrides it

func TestAStandInKeepsOnlyTheShape(t *testing.T) {
	for value, shape := range map[string]string{
		"ghp_canary4Qx7Lm2Vt9Zr5K":             `ghp_[[:alnum:]]{20}`,
		"sk-ant-api03-canary_4Qx7Lm2Vt9-AA":    `sk-ant-api03-[[:alnum:]]{6}_[[:alnum:]]{10}-[[:alnum:]]{2}`,
		"sk-canary-4Qx7Lm2Vt9":                 `sk-[[:alnum:]]{6}-[[:alnum:]]{10}`,
		"canary-horse-battery":                 `[a-z0-9]{6}-[a-z0-9]{5}-[a-z0-9]{7}`,
		"0f8fad5b-d9cb-469f-a165-70867728950e": `[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
		"me:canary+/$ü==":                      `[[:alnum:]]{2}:[[:alnum:]]{11}==`,
	} {
		got, err := Make(value, "")
		if err != nil || !regexp.MustCompile(`^`+shape+`$`).MatchString(got) || strings.Contains(got, "canary") || got == value {
			t.Errorf("%s: got %q, %v", value, got, err)
		}
	}
}

// Agents have saved these in their homes.
func TestASeededStandInNeverChanges(t *testing.T) {
	for _, value := range []string{"sk-proj-canary4Qx7Lm2Vt9Zr5Kd8", "sk-proj-Hs3Nb6Wc1Yf0Pgcanary12"} {
		if got, err := Make(value, "codex/OPENAI_API_KEY"); got != "sk-proj-MdUuuJS5aShKefZgMM4ObC" {
			t.Errorf("got %q, %v", got, err)
		}
	}
}

func checkAnyValue(t interface{ Fatalf(string, ...any) }, value string) {
	got, err := Make(value, "")
	unfit := func(r rune) bool { return r < ' ' || r > '~' }
	if err == nil && (len(got) != len(value) || got == value || len(got) < fewestRandom || strings.ContainsFunc(got, unfit) || strings.ContainsAny(value, "\r\n\x00")) {
		t.Fatalf("%q became %q", value, got)
	}
}

func TestAnyValueGetsAStandInThatFitsAHeaderOrIsRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkAnyValue(t, rapid.SampledFrom([]string{"", "ghp_", "sk-"}).Draw(t, "prefix")+rapid.OneOf(rapid.String(), rapid.StringMatching(`[!-~]{0,30}`)).Draw(t, "rest"))
	})
}

func FuzzMake(f *testing.F) {
	f.Add("sk-ant-api03-canary4Qx7Lm2")
	f.Add("========")
	f.Fuzz(func(t *testing.T, value string) { checkAnyValue(t, value) })
}
