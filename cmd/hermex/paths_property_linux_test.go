package main

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The keys, from the weakest to the strictest, and what each makes of a file.
var pathKeys, pathStates = []string{"writable", "read_only", "hide"}, []string{"writable", "read-only", "hidden"}

type pathRule struct {
	profile, key int
	pattern      string
}

// stateByTheManual follows docs/reference/files.md, and shares nothing with the code.
func stateByTheManual(rules []pathRule, file string) string {
	for ; ; file = path.Dir(file) {
		var best []int
		for _, r := range rules {
			pattern := r.pattern
			for pattern == "**" || strings.HasSuffix(pattern, "/**") { // a folder's state holds for all that is in it
				pattern = path.Dir(pattern)
			}
			expression := strings.NewReplacer("**/", "([^/]+/)*", "*", "[^/]*", ".", `\.`).Replace(pattern)
			if (file == ".") != (pattern == ".") || !regexp.MustCompile("^"+expression+"$").MatchString(file) {
				continue
			}
			if rank := []int{r.profile, -min(strings.Count(r.pattern, "*"), 1), r.key}; slices.Compare(rank, best) > 0 {
				best = rank
			}
		}
		if best != nil {
			return pathStates[best[2]]
		} else if file == "." {
			return "writable"
		}
	}
}

func TestAnyRulesGiveAChildWhatTheManualSays(t *testing.T) {
	files := strings.Fields("f .f a/f a/.f a/a/f a/a/a/f a/ab/f a/ab/a/f ab/f ab/a/f ab/a/.f")
	anyRule := rapid.Custom(func(t *rapid.T) pathRule {
		names := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("a a a ab f * ** a* *f")), 1, 3).Draw(t, "names")
		return pathRule{rapid.IntRange(0, 1).Draw(t, "profile"), rapid.IntRange(0, 2).Draw(t, "key"), path.Join(names...)}
	})
	// As states, but with no process for each file.
	const look = `for f; do if ! read -r _ 2>/dev/null <$f; then echo hidden; elif true 2>/dev/null >>$f; then echo writable; else echo read-only; fi; done`
	eachSite(t, func(s *site) {
		s.sh(`for f in ` + strings.Join(files, " ") + `; do mkdir -p $(dirname $f); echo content >$f; done`)
		rapid.Check(s.T, func(t *rapid.T) {
			rules, manifest := rapid.SliceOfN(anyRule, 1, 7).Draw(t, "rules"), ""
			for profile := range 2 {
				manifest += fmt.Sprintf("[profiles.p%d]\n", profile)
				for key, name := range pathKeys {
					manifest += name + " = ["
					for _, r := range rules {
						if r.profile == profile && r.key == key {
							manifest += fmt.Sprintf("%q, ", r.pattern)
						}
					}
					manifest += "]\n"
				}
			}
			want := ""
			for _, file := range files {
				want += stateByTheManual(rules, file) + "\n"
			}
			mode := rapid.SampledFrom([][]string{modes["in place"], modes["supervised"]}).Draw(t, "mode")
			args := slices.Concat(mode, []string{"-m", write(s.T, s.dir+"/m.toml", manifest, 0o644), "-p", "p0", "-p", "p1", "sh", "-c", look, "sh"}, files)
			if o := outcomeOf(s.command("hermex", args...)); o.stdout != want {
				t.Fatalf("%s%q\ngot  %q %s\nwant %q", manifest, files, o.stdout, o.stderr, want)
			}
		})
	})
}
