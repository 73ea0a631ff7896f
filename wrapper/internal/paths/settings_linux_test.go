package paths

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSettingsLoseTheirKeysAndNothingElse(t *testing.T) {
	const key = "c4N4ry9xQ2mZ7pL1"
	lines := [][2]string{ // as written, and as the child gets it
		{"[global]\n", "[global]\n"},
		{"experimental-features = nix-command flakes\n", "experimental-features = nix-command flakes\n"},
		{"trusted-public-keys = cache.example:Zm9vYmFy9xQ2=\n", "trusted-public-keys = cache.example:Zm9vYmFy9xQ2=\n"},
		{"timeout = 60 # was " + key + "\n", "timeout = 60\n"},
		{"index-url = https://me:" + key + "@pypi.example/simple\r\n", "index-url = https://pypi.example/simple\r\n"},
		{"extra-index-url =\n  https://" + key + "@a.example/x\n  https://b.example/@y\n", "extra-index-url =\n  https://a.example/x\n  https://b.example/@y\n"},
		{"access-tokens = github.com=" + key + "\n", ""},
		{"publish-token = \"" + key + "\"\n", ""},
		{"password = " + key + "\n\t" + key + "\n", ""},
		{"; " + key + "\n", ""},
	}
	rapid.Check(t, func(t *rapid.T) {
		file, want := "", withoutKeys("")
		for _, line := range rapid.SliceOf(rapid.SampledFrom(lines)).Draw(t, "lines") {
			file, want = file+line[0], want+line[1]
		}
		if got := withoutKeys(file); got != want {
			t.Fatalf("got:\n%swant:\n%s", got, want)
		}
	})
}

func FuzzWithoutKeys(f *testing.F) {
	f.Add("index-url = https://", "@host/simple\n")
	f.Add("a = b\n", "\n  c ://")
	f.Fuzz(func(t *testing.T, before, after string) {
		const key = "c4N4ry9xQ2mZ7pL1"
		got := withoutKeys(before + "\naccess-tokens = github.com=" + key + "\n" + after)
		if strings.Contains(got, key) && !strings.Contains(before+after, key) {
			t.Error(got)
		}
	})
}
