package plan

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// checkClaims refuses a request whose own secrets or input collide with something.
func checkClaims(in Input) error {
	const mostFiles = 64 // the descriptors of the profile's secrets lie above them
	p := in.Profile
	fromProfile := p.StdinFile != "" || p.StdinCredential != ""
	switch {
	case in.Stdin != nil && !in.TTY && (fromProfile || in.Secret != nil), fromProfile && in.Secret != nil:
		return fault.New("keep one of Stdin, Secret and the profile's stdin_file or stdin_credential", "two things claim standard input")
	case len(in.Files) > mostFiles:
		return fault.New("put several in one", "the request has more SecretFiles than the limit of %d", mostFiles)
	case slices.ContainsFunc(in.Files, (*source.Secret).IsEmpty):
		return fault.New("give each place a Secret, and wipe it after its last use", "one of the request's SecretFiles is nil, empty or wiped")
	}
	return nil
}

// checkCommands rehearses the launch of each secret's command.
func checkCommands(in Input) error {
	in.Explain, in.rehearsal = true, true
	for _, name := range profile.SecretNames(in.Profile) {
		if s := in.Profile.Secrets[name]; s.Command != nil {
			if _, err := OfCommand(in, s, Way{Here: in.Way.Here, Stored: !in.Way.Here}); err != nil {
				return in.About(name, err)
			}
		}
	}
	return nil
}

// OfCommand plans the launch of a secret's command with placeholders. The Plan is nil if it has no fit profile.
func OfCommand(in Input, s profile.Source, way Way) (*Plan, error) {
	p, _, err := source.CommandProfile(in.Set, s)
	if err != nil {
		return nil, err
	}
	command, err := Preview(Input{
		Set:     source.Set{Manifest: in.Manifest, Profile: p, Environ: in.Environ},
		Request: Request{Argv: s.Command}, Way: way, Proxy: in.Proxy, Explain: in.Explain, rehearsal: in.rehearsal,
	})
	if !way.Here {
		return command, nil // what it lacks may come later
	}
	return command, err
}

// checkSources looks at each source, and reads none.
func checkSources(set source.Set) error {
	if err := source.Check(set); err != nil {
		return err
	}
	for _, name := range profile.SecretNames(set.Profile) {
		if s := set.Profile.Secrets[name]; s.AsFile {
			if err := checkAsFile(set, s); err != nil {
				return set.About(name, err)
			}
		}
	}
	_, err := set.Input()
	return err
}

func checkAsFile(set source.Set, s profile.Source) error {
	if runtime.GOOS != "linux" {
		return fault.New("give the secret as a variable on this system", `as = "file" is not available on %s`, runtime.GOOS)
	}
	if _, err := os.Readlink("/proc/self"); err != nil {
		return fault.New(`mount /proc, or do without as = "file"`, "the child reads such a file through /proc, which is not mounted")
	}
	switch err := osfile.CheckMemory(); {
	case err != osfile.ErrNoMemoryFile:
		return err
	case s.Hosts != nil:
		return fault.New("allow it in the unit's SystemCallFilter=", "%v, so its stand-in cannot be a file", err)
	case ownFile(set, s) == "":
		return fault.New("allow it in the unit's SystemCallFilter=, or give the secret in a regular file", "%v", err)
	}
	return nil
}

// ownFile returns the regular file that has just what the child gets of a secret, or "".
func ownFile(set source.Set, s profile.Source) string {
	if s.Hosts != nil || cmp.Or(s.File, s.Credential) == "" {
		return ""
	}
	if from, _ := set.OriginOf(s); from.Regular {
		return from.Path
	}
	return ""
}

// checkShown refuses a launch that would show one of the request's secrets in /proc, or that could not deliver it.
func checkShown(values source.Values, args []string, untrusted map[string]string) error {
	for _, secret := range values.Given() {
		if err := secret.Check(args, untrusted); err != nil {
			return fault.OfRequest(err)
		}
	}
	return nil
}

// checkWithheld refuses a launch in which the child would have the real value of a secret beside its stand-in.
func checkWithheld(name string, p *profile.Profile, values source.Values, spec *child.Spec) error {
	const gets = "it has hosts, but the child would get its real value "
	value := values.Secret(name)
	if value == "" {
		return nil // it has not been fetched yet
	}
	for _, other := range profile.SecretNames(p) {
		if p.Secrets[other].Hosts == nil && strings.Contains(values.ForChild(other), value) {
			return fault.New("give that secret hosts too, or take it out", gets+"in secret %s", fault.Name(other))
		}
	}
	for _, secret := range values.Given() {
		if strings.Contains(secret.Text(), value) {
			return fault.New("give it another input", gets+"on standard input or a descriptor")
		}
	}
	for _, entry := range spec.Env {
		if variable, text, _ := strings.Cut(entry, "="); strings.Contains(text, value) {
			return fault.New("put that name in deny, or take it out of what sets it", gets+"in %s", fault.Name(variable))
		}
	}
	if i := slices.IndexFunc(spec.Args, func(arg string) bool { return strings.Contains(arg, value) }); i >= 0 {
		return fault.New("let the child expand the variable, as in --sh '… $NAME …' with single quotes", gets+"in argument %d", i)
	}
	return nil
}
