package services

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// check tries what the generator will do, with all that it cannot look at.
func (d *declaration) check(o unit.Options) []dropIn {
	all, verdicts := d.dropIns(o, d.manifests), map[string]error{}
	for i, one := range all {
		if _, known := verdicts[one.Profile]; !known {
			verdicts[one.Profile] = d.checkProfile(one.entry, o.Root)
		}
		if one.err == nil && verdicts[one.Profile] != nil {
			all[i].err = cli.Because(verdicts[one.Profile], "cannot wrap %s: profile %s", one.unit, one.Profile)
		}
	}
	return all
}

// checkProfile finds keys that clash, and what this machine lacks.
func (d *declaration) checkProfile(e entry, root unit.Root) error {
	options := wrapper.Options{Manifest: d.manifests[e.Manifest]}
	if root != "" {
		options.Edit = func(p *manifest.Profile) { p.Require = nil } // these are that system's programs
	}
	w, err := wrapper.Open(options)
	if err != nil {
		return err
	}
	errs, warnings := w.Check()
	if len(errs) > 0 {
		return errs[0]
	}
	p, err := options.Manifest.Resolve(nil, nil)
	if err != nil || root != "" {
		return err
	}
	for _, warning := range warnings {
		d.warnings = append(d.warnings, cli.Because(warning, "profile %s", e.Profile))
	}
	builtIn, _ := new(manifest.Manifest).Resolve([]string{"private"}, nil) // it has sealed's rules too
	for _, key := range []string{"hide", "read_only"} {
		rules, _ := p.Keys()[key].([]string)
		usual, _ := builtIn.Keys()[key].([]string)
		for _, rule := range rules {
			if _, err := os.Lstat(rule); os.IsNotExist(err) && path.IsAbs(rule) && !strings.Contains(rule, "*") && !slices.Contains(usual, rule) {
				d.warn("correct it; a path that appears later is protected from the service's next start", "profile %s: %s has %s, which does not exist", e.Profile, key, cli.Printable(rule))
			}
		}
	}
	return rehearse(p)
}

// rehearse explains a launch that has those parts of a profile which mean the same for root as for the service.
func rehearse(p *manifest.Profile) error {
	keys := map[string]any{"dir": "/"}
	if p.Shield == "required" || cli.HasPaths(p) {
		keys["shield"] = "required"
	}
	if cli.HasPaths(p) {
		keys["read_only"] = []string{"/etc"}
	}
	if p.Keys()["nested"] != nil {
		keys["nested"] = true
	}
	if cli.HasNetwork(p) {
		keys["network"] = []string{"none"}
	}
	elsewhere := func(file string) bool {
		return !path.IsAbs(file) || cli.Within("/run/credentials", file) || cli.Within("/dev", file)
	}
	w, err := wrapper.Open(wrapper.Options{Keys: keys, Environ: []string{}, Edit: func(trial *manifest.Profile) {
		trial.EnvFile, trial.Secrets = slices.DeleteFunc(slices.Clone(p.EnvFile), elsewhere), maps.Clone(p.Secrets)
		maps.DeleteFunc(trial.Secrets, func(_ string, s manifest.Source) bool { return elsewhere(s.File + s.EnvFile) })
	}})
	if err == nil {
		_, err = w.ExplainExec(wrapper.Request{})
	}
	if os.Geteuid() != 0 && errors.Is(err, fs.ErrPermission) {
		return nil // status is open to anyone
	}
	return err
}
