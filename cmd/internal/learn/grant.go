package learn

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A grant is one entry of a profile key: something that the caller has and the profile lacks.
type grant struct{ key, value string }

var unpinLocale = grant{"locale", policy.Inherit}

// candidates lists what could be granted, the most harmless first, and the names that look secret apart.
// A locale that a flag gives stays, since it would beat any line of a manifest.
func candidates(e *wrapper.Explanation, localeIsGiven bool) (grants, secrets []grant) {
	var plain, risky []grant
	for _, d := range e.Variables {
		value, present := os.LookupEnv(d.Name)
		g := grant{"allow", d.Name}
		switch {
		case d.Name == "LC_ALL" && d.Action == policy.Set && !localeIsGiven:
			if plain = append(plain, unpinLocale); present {
				plain = append(plain, g)
			}
		case d.Action != policy.Dropped || d.Rule != policy.NoRule && d.Cause != policy.Guarded: // no flag would let it in
		case !present || !isExactName(d.Name):
		case policy.LooksSecret(d.Name, value):
			secrets = append(secrets, g)
		case manifest.AddOn(d.Name) != "":
			grants = append(grants, g)
		case policy.LoadsCode(d.Name):
			risky = append(risky, g)
		default:
			plain = append(plain, g)
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if g := (grant{"path", dir}); filepath.IsAbs(dir) && !slices.Contains(e.Path, dir) && !slices.Contains(plain, g) {
			plain = append(plain, g)
		}
	}
	return slices.Concat(grants, plain, risky), secrets
}

func isExactName(name string) bool {
	_, err := new(manifest.Manifest).Resolve(nil, map[string]any{"allow": []string{name}})
	return err == nil && !strings.Contains(name, "*")
}

// withBuiltIns puts a built-in profile in the place of each grant that one may cover. None passes a
// secret, and a name that the manifest has taken would mean the manifest's own profile.
func withBuiltIns(grants, secrets []grant, taken []string) []grant {
	var out []grant
	for _, g := range grants {
		if name := builtInFor(g, grants); name != "" && !slices.Contains(secrets, g) && !slices.Contains(taken, name) {
			g = grant{"use", name}
		}
		if !slices.Contains(out, g) {
			out = append(out, g)
		}
	}
	return out
}

func builtInFor(g grant, all []grant) string {
	isLocale := g == unpinLocale || g.key == "allow" && (g.value == "LANG" || strings.HasPrefix(g.value, "LC_"))
	switch {
	case isLocale && slices.Contains(all, unpinLocale):
		return "utf8"
	case g.key != "allow":
		return ""
	}
	return manifest.AddOn(g.value)
}

// asKeys turns grants into profile keys.
func asKeys(grants []grant) map[string]any {
	keys := map[string]any{}
	for _, g := range grants {
		switch {
		case g == unpinLocale:
			keys[g.key] = g.value
		case g.key == "read_only" && slices.Contains(grants, grant{"writable", g.value}): // a path has one state
		default:
			list, _ := keys[g.key].([]string)
			keys[g.key] = append(list, g.value)
		}
	}
	return keys
}

func names(grants []grant) string {
	var list []string
	for _, g := range grants {
		list = append(list, cli.Printable(g.value))
	}
	return strings.Join(list, " ")
}
