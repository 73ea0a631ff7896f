package advice

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/plan"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// checkSecrets returns the errors of a command's profile that could never work. Its program may be installed later.
func checkSecrets(in plan.Input, warnings *fault.Warnings) (errs []*fault.Error) {
	p := in.Profile
	warnOfSource(in.Set, "stdin_file", p.StdinFile, warnings)
	for _, path := range p.EnvFile {
		warnOfSource(in.Set, "env_file", path, warnings)
		warnOfEnvFile(in.Set, "env_file", path, "", warnings)
	}
	for _, name := range profile.SecretNames(p) {
		s := p.Secrets[name]
		if s.Optional && in.Lacks(name, s) {
			continue
		}
		if s.EnvFile != "" {
			warnOfEnvFile(in.Set, "secrets: "+fault.Name(name), s.EnvFile, name, warnings)
		}
		if warnOfSource(in.Set, "secrets: "+fault.Name(name), cmp.Or(s.File, s.EnvFile), warnings); s.Command == nil {
			continue
		}
		command, err := plan.OfCommand(in, s, in.Way)
		if err != nil {
			errs = append(errs, fault.From(in.About(name, err)))
			continue
		}
		if missing := in.About(name, command.Missing()); missing != nil {
			warnings.Add(fault.From(missing).Hint, "%s", fault.From(missing).Message)
		}
		if s.Hosts != nil && runtime.GOOS == "linux" && !closesCommand(in, s, command.Spec().Path) {
			warnings.Add(`hide the files that it reads; use = ["sealed"] closes the usual stores of keys`,
				"secrets: %s has hosts, but the child could run its %s too, and get the real value", fault.Name(name), in.Describe(s))
		}
	}
	if profile.HasProxy(p) && runtime.GOOS == "linux" {
		if _, err := plan.FindProxy(in.Proxy); err != nil { // a machine that only builds the system needs none
			warnings.Add(fault.From(err).Hint, "%s", fault.From(err).Message)
		}
	}
	return errs
}

func warnOfEnvFile(set source.Set, key, path, name string, warnings *fault.Warnings) {
	found, err := source.CheckEnvFile(set, path, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		found = append(found, fault.From(err))
	}
	for _, e := range found {
		warnings.Add(e.Hint, "%s: %s: %s", key, path, e.Message)
	}
}

func warnOfSource(set source.Set, key, path string, warnings *fault.Warnings) {
	if path == "" {
		return
	}
	from, _ := set.Locate(path)
	target, err := filepath.EvalSymlinks(from.Path)
	if err != nil {
		target = from.Path
	}
	switch {
	case paths.Within(target, "/nix/store"):
		warnings.Add("keep it outside, as sops-nix and agenix do; in Nix, write its path as a string", "%s: %s lies in the Nix store, which every user can read", key, path)
	case from.Path != "" && looksMisspelt(from.Path):
		warnings.Add("correct it, unless it appears later", "%s: %s does not exist on this machine", key, path)
	case err == nil && runtime.GOOS != "windows" && othersCanRead(target):
		warnings.Add("chmod o-r it", "%s: other users can read %s", key, path)
	}
}

// looksMisspelt passes over a path whose folder is missing too, as a secret's is on a machine that only builds the system.
func looksMisspelt(path string) bool {
	_, own := os.Stat(path)
	_, folder := os.Stat(filepath.Dir(path))
	return errors.Is(own, fs.ErrNotExist) && folder == nil
}

// othersCanRead goes by the file's own mode. A closed folder above it is too easily lost, as when the file is moved.
func othersCanRead(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o004 != 0
}

// sealedStores are programs whose keys and agents the profile sealed hides.
const sealedStores = "gh pass gpg secret-tool sops op aws gcloud az"

// closesCommand reports whether the profile hides a secret's command, a file that it names, or the store that it is known to read.
func closesCommand(in plan.Input, s profile.Source, program string) bool {
	// The outline of a manifest's profile lacks the paths that it inherits.
	profiles := []*profile.Profile{in.Profile}
	if whole, err := in.Manifest.Resolve([]string{in.Profile.Name}, nil); err == nil {
		profiles = append(profiles, whole)
	}
	return slices.ContainsFunc(profiles, func(p *profile.Profile) bool {
		in.Profile, in.Way = p, plan.Way{Here: true}
		trial, _ := plan.Preview(in) // it has the paths even if this machine cannot launch it
		return trial.Spec().Sealed && slices.Contains(strings.Fields(sealedStores), filepath.Base(s.Command[0])) ||
			slices.ContainsFunc(append([]string{program}, s.Command[1:]...), func(word string) bool { return filepath.IsAbs(word) && trial.Hides(word) })
	})
}
