// Package advice finds what is wrong or risky in a profile, for `hermex check` and `hermex explain`.
package advice

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/lookup"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// Check looks at a profile on this machine. Errors would stop a launch.
func Check(in plan.Input) (errs []*fault.Error, warnings fault.Warnings) {
	in.Bare, in.Way = true, plan.Way{Stored: true} // as for a wrapper, since a build host may lack the shield, systemd and the secrets
	stored, _ := plan.Preview(in)                  // it is asked only for its PATH
	p, search := in.Profile, stored.Search()
	for _, err := range []error{checkDeniedNeeds(in), plan.CheckKeys(p, true)} {
		if err != nil {
			errs = append(errs, fault.From(err))
		}
	}
	for _, name := range p.Require {
		if _, err := search.Find(name); err != nil {
			errs = append(errs, fault.From(err).At("require").WithStatus(fault.Failed))
		}
	}
	if p.Dir != "" && looksMisspelt(p.Dir) {
		warnings.Add("correct it, unless it appears later", "dir: %q does not exist on this machine", p.Dir)
	}
	errs = append(errs, checkSecrets(in, &warnings)...)
	warnOfPrograms(p, in.Manifest.Command, &search, &warnings)
	warnOfRules(p, &warnings)
	WarnOfVoidRules(p, &warnings)
	return errs, warnings
}

// CheckManifest is [Check] for a manifest's top level and each of its profiles.
func CheckManifest(m *profile.Manifest) (errs []*fault.Error, warnings fault.Warnings) {
	env, topLevel := os.Environ(), map[string]bool{} // what holds there is not repeated for each profile
	// A wrapper never runs under the top level alone.
	if top, err := m.Resolve([]string{"strict"}, nil); err == nil && (m.Command == nil || !slices.Contains(m.Names(), "default")) {
		errs, warnings = Check(plan.Input{Set: source.Set{Manifest: m, Profile: top, Environ: env}})
		for _, e := range slices.Concat(errs, warnings) {
			topLevel[e.Message] = true
		}
	}
	for p := range profile.Outlines(m) {
		own := func(list []*fault.Error) (placed []*fault.Error) {
			for _, e := range list {
				if !topLevel[e.Message] {
					placed = append(placed, e.At("profiles."+p.Name))
				}
			}
			return placed
		}
		moreErrs, moreWarnings := Check(plan.Input{Set: source.Set{Manifest: m, Profile: p, Environ: env}})
		// Someone may have meant to add a path to the built-in profile, and has replaced it.
		if (p.Name == "sealed" || p.Name == "private") && !p.Uses(p.Name) {
			moreWarnings.Add(`add use = ["`+p.Name+`"] to it, or rename it`, "it takes the place of the built-in profile, and so hides none of that one's paths")
		}
		errs, warnings = append(errs, own(moreErrs)...), append(warnings, own(moreWarnings)...)
	}
	return errs, warnings
}

// checkDeniedNeeds plans for a caller that has everything that need asks for.
func checkDeniedNeeds(in plan.Input) error {
	if len(in.Profile.Need) == 0 {
		return nil
	}
	in.Environ, in.Way = nil, plan.Way{}
	for _, rule := range in.Profile.Need {
		in.Environ = append(in.Environ, rule.Pattern+"=x")
	}
	c, _ := plan.Check(in) // its refusals are found one by one
	return c.Rehearse(source.Placeholders(c.Sources()))
}

// isSpare reports whether a missing folder is one of a package's bin and sbin, which Nix both lists since it
// cannot look before the build. If both are missing, sbin is the spare one.
func isSpare(dir string, path []string) bool {
	bin, sbin := filepath.Join(filepath.Dir(dir), "bin"), filepath.Join(filepath.Dir(dir), "sbin")
	_, err := os.Stat(sbin)
	return slices.Contains(path, bin) && slices.Contains(path, sbin) && (dir == sbin || dir == bin && err == nil)
}

func warnOfPrograms(p *profile.Profile, command []string, search *lookup.Search, warnings *fault.Warnings) {
	for _, dir := range p.Path {
		switch info, err := os.Stat(dir); {
		case err != nil && isSpare(dir, p.Path):
		case err != nil || !info.IsDir():
			warnings.Add("take it out, unless it appears later", "path: %q is not a folder on this machine", dir)
		case runtime.GOOS != "windows" && info.Mode().Perm()&0o002 != 0:
			warnings.Add("chmod o-w it, or take it out", "path: anyone can put a program in %q", dir)
		}
	}
	for _, name := range slices.Concat(p.Commands, command[:min(1, len(command))]) {
		if _, err := search.Find(name); err != nil {
			warnings.Add(fault.From(err).Hint, "command: %s", fault.From(err).Message)
		}
	}
	if _, set := p.Set["PATH"]; (len(p.Path) == 0 || p.InheritPath) && !set && slices.ContainsFunc(p.Commands, func(name string) bool { return !lookup.IsPath(name) }) {
		warnings.Add("add a path, or list absolute paths", "commands: the caller's PATH decides which programs these names mean")
	}
	for _, name := range p.Commands {
		if slices.Contains(strings.Fields(launchers), filepath.Base(name)) {
			warnings.Add("list the programs that it would start in its place", "commands: %q can start any other program", name)
		}
	}
}

const launchers = "sh bash dash zsh ksh fish busybox env execlineb xargs find sudo python python3 perl ruby node hermex"
