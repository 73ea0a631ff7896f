package adopt

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func checkReplaceable(config string) error {
	switch info, err := os.Stat(config); {
	case err != nil:
	case info.Mode()&0o200 == 0:
		return cli.Errorf("make it writable, or change what it is generated from", "%s is read-only", cli.Printable(config))
	case !isOwn(info):
		return cli.Errorf("run adopt as that user, without sudo", "%s belongs to another user, whose client could not read your key files", cli.Printable(config))
	}
	return nil
}

func tryAll(ctx context.Context, adoptees []*adoptee, p *profiles, unmade []string) error {
	trial, err := os.MkdirTemp("", "hermex-adopt-")
	if err != nil {
		return cli.Errorf("set TMPDIR to a folder that you can write to", "cannot make a folder for the trial: %v", cause(err))
	}
	defer os.RemoveAll(trial)
	for _, a := range adoptees {
		m, err := writeTrial(p, filepath.Join(trial, manifestName), a.profileName, unmade)
		if err != nil {
			return err
		}
		if err := try(ctx, a, m); err != nil {
			return cli.Because(err, "nothing was changed, because the server %s would not work", a.title)
		}
	}
	return nil
}

// writeTrial writes a manifest with one profile and those that it may use, so that a trial does not grow with
// the number of servers. It has no secrets, whose files are not there yet, and no dir that is still to be made.
func writeTrial(p *profiles, path, profile string, unmade []string) (*manifest.Manifest, error) {
	top, kept := maps.Clone(p.top), map[string]any{}
	for names := append(manifest.BuiltIn(), profile); len(names) > 0; names = names[1:] {
		if keys := maps.Clone(p.find(names[0])); keys != nil && kept[names[0]] == nil {
			delete(keys, "secrets")
			if dir, _ := keys["dir"].(string); slices.Contains(unmade, dir) {
				delete(keys, "dir")
			}
			kept[names[0]], names = keys, append(names, keys.list("use")...)
		}
	}
	top["profiles"] = kept
	bare, err := toml.Marshal(top)
	if err = cmp.Or(err, os.WriteFile(path, bare, 0o600)); err != nil {
		return nil, err
	}
	return manifest.Load(path)
}

// try starts hermex under the server's profile in the trial's manifest.
func try(ctx context.Context, a *adoptee, m *manifest.Manifest) error {
	profile, err := m.Resolve([]string{a.profileName}, nil)
	if err != nil {
		return err
	}
	var environ []string
	for _, name := range a.arriving {
		environ = append(environ, name+"=x")
	}
	for _, d := range policy.Decide(&profile.Profile, policy.Input{Environ: environ}).Decisions {
		if d.Action == policy.Dropped && !slices.ContainsFunc(profile.Deny, func(r policy.Rule) bool { return r.Pattern == d.Name }) {
			return cli.Errorf("rename the variable, or use --skip", "it would not get %s: %s", cli.Word(d.Name), d.Rule)
		}
	}

	hermex, _ := a.text("command")
	trial := filepath.Dir(m.File)
	// The trial leaves neither a cache nor a private home behind.
	keys := map[string]any{"allow": []string{"HOME", "USERPROFILE"}, "set": map[string]string{cacheVariable: trial, stateVariable: trial}}
	w, err := wrapper.Open(wrapper.Options{Keys: keys})
	if err != nil {
		return err
	}
	result, err := w.Run(ctx, wrapper.Request{Argv: []string{hermex, "run", "-m", m.File, "-p", a.profileName, "--", hermex, "version"}, Dir: trial, Timeout: time.Minute})
	if err != nil || result.Err() == nil {
		return err
	}
	refusal := cli.ReadReport(result.Stderr)
	hint := cmp.Or(refusal.Hint, "see what `hermex doctor -p sealed` says")
	switch {
	case a.private:
		hint += "; or do without --private"
	case a.sealed && a.fresh:
		hint += "; or use --unsealed, under which servers can read one another's key files"
	}
	return cli.Errorf(hint, "%s", cmp.Or(refusal.Message, result.Err().Error()))
}
