package wrapper

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// checkSecretCommands finds a command's profile that could never work. Its program may be installed later.
func (p *plan) checkSecretCommands() (found []*fault.Error) {
	for _, name := range p.secretNames() {
		source := p.profile.Secrets[name]
		if source.Command == nil {
			continue
		}
		w, err := p.helper(source)
		if err != nil {
			found = append(found, fault.From(p.aboutSecret(name, err)))
		} else if helper, _ := w.plan(order{req: Request{Argv: source.Command}, purpose: toScript}); helper.missing != nil {
			e := fault.From(p.aboutSecret(name, helper.missing))
			p.warn(e.Hint, "%s", e.Message)
		}
	}
	return found
}

func (p *plan) warnOfSources() {
	p.warnOfSource("stdin_file", p.profile.StdinFile)
	for _, path := range p.profile.EnvFile {
		p.warnOfSource("env_file", path)
		if _, _, err := p.newFetcher(context.Background(), true).readEnvFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			p.warn(fault.From(err).Hint, "env_file: %s: %s", path, fault.From(err).Message)
		}
	}
	for _, name := range p.secretNames() {
		source := p.profile.Secrets[name]
		p.warnOfSource("secrets: "+fault.Name(name), cmp.Or(source.File, source.EnvFile))
	}
}

func (p *plan) warnOfSource(key, path string) {
	if path == "" {
		return
	}
	from, _ := p.locate(path)
	target, err := filepath.EvalSymlinks(from.path)
	if err != nil {
		target = from.path
	}
	switch {
	case strings.HasPrefix(target, "/nix/store/"):
		p.warn("keep it outside, as sops-nix and agenix do; in Nix, write its path as a string", "%s: %s lies in the Nix store, which every user can read", key, path)
	case from.path != "" && looksMisspelt(from.path):
		p.warn("correct it, unless it appears later", "%s: %s does not exist on this machine", key, path)
	case err == nil && runtime.GOOS != "windows" && othersCanRead(target):
		p.warn("chmod o-r it", "%s: other users can read %s", key, path)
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

// warnOfHostsCommands finds a secret with hosts whose command the child could run for itself.
func (p *plan) warnOfHostsCommands() {
	for _, name := range p.secretNames() {
		if s := p.profile.Secrets[name]; s.Hosts != nil && s.Command != nil && !p.closesCommand(s) {
			p.warn(`hide the files that it reads; use = ["sealed"] closes the usual stores of keys`,
				"secrets: %s has hosts, but the child could run its %s too, and get the real value", fault.Name(name), p.describeSource(s))
		}
	}
}
