// Package source fetches a launch's env files and secrets. [Check] looks at them and reads none.
// [Fetch] reads them, and runs their commands.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/redact"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Set is where the values of one launch come from.
type Set struct {
	Manifest *profile.Manifest
	Profile  *profile.Profile
	Environ  []string          // the caller's
	Kept     map[string]string // [Values.Once] of an earlier fetch

	// The request's own secrets.
	Secret *Secret
	Files  []*Secret

	Absent  bool // the launch is not for this machine, so the profile's sources are not read
	NoInput bool // there is no child yet, so its standard input is not read
}

// An Origin is a file that a value comes from.
type Origin struct {
	Path    string
	Regular bool // it can be read again, and without waiting
}

// Check refuses a source that is missing or closed. It leaves commands to the caller.
func Check(s Set) error {
	for _, path := range s.Profile.EnvFile {
		if _, err := s.Locate(path); err != nil {
			return fault.From(err).At(s.describeEnvFile(path))
		}
	}
	for _, name := range profile.SecretNames(s.Profile) {
		var err error
		switch source := s.Profile.Secrets[name]; {
		case source.Env != "" && environ.Get(s.Environ, source.Env) == "":
			err = fault.New("export it for hermex", "it is not set, or empty")
		case source.Env == "" && source.Command == nil:
			_, err = s.OriginOf(source)
		}
		if err != nil {
			return s.About(name, err)
		}
	}
	return nil
}

// OriginOf finds the file of a secret that has one.
func (s Set) OriginOf(source profile.Source) (Origin, error) {
	if source.Credential == "" {
		return s.Locate(cmp.Or(source.File, source.EnvFile))
	}
	path, err := s.credential(source.Credential)
	if err != nil && s.safely(source.Credential) != source.Credential {
		return Origin{}, fault.New("give the name from the unit's LoadCredential=", "there is no such credential")
	} else if err != nil {
		return Origin{}, err
	}
	return s.Locate(path)
}

func (s Set) credential(name string) (path string, err error) {
	return manager.Credential(environ.Get(s.Environ, "CREDENTIALS_DIRECTORY"), name)
}

// Locate finds a path as a profile has it. The Origin has the path even if the file is not there.
func (s Set) Locate(path string) (o Origin, err error) {
	if o.Path, err = environ.ExpandHome(s.Environ, path); err != nil {
		return o, err
	}
	if _, kept := s.Kept[o.Path]; kept {
		return o, nil
	}
	if err := profile.CheckConfined(s.Manifest, o.Path); err != nil {
		return o, err
	}
	return inspect(o.Path, unreadableSource)
}

func inspect(path string, describe func(error) error) (Origin, error) {
	info, err := os.Stat(path)
	if err == nil {
		err = osfile.Readable(path, info)
	}
	if err != nil {
		return Origin{Path: path}, describe(err)
	}
	return Origin{path, info.Mode().IsRegular()}, nil
}

// Input finds the file of stdin_file or stdin_credential. Its path is empty if the profile has neither.
func (s Set) Input() (o Origin, err error) {
	if credential := s.Profile.StdinCredential; credential != "" {
		o.Path, err = s.credential(credential)
	} else {
		o.Path, err = environ.ExpandHome(s.Environ, s.Profile.StdinFile)
	}
	if err != nil || o.Path == "" {
		return o, err
	}
	if info, err := os.Stat(o.Path); err == nil && info.Mode().IsRegular() && info.Size() > maxSecretSize {
		return o, secretTooLarge()
	}
	return inspect(o.Path, s.unreadableInput)
}

// unreadableInput does not name a credential's path, which is a variable's value.
func (s Set) unreadableInput(err error) error {
	return unreadableSecret(cmp.Or(s.Profile.StdinFile, "credential "+s.Profile.StdinCredential), err)
}

func unreadableSource(err error) error {
	hint := "name a file that hermex's user can read"
	if errors.Is(err, fs.ErrNotExist) {
		hint = "create it, or correct its path"
	}
	return fault.New(hint, "cannot read it: %v", fault.Cause(err))
}

// Describe names a secret's source in a way that cannot show the secret.
func (s Set) Describe(source profile.Source) string {
	switch {
	case source.File != "":
		return "file " + s.safely(source.File)
	case source.Credential != "":
		return "credential " + s.safely(source.Credential)
	case source.Env != "":
		return "variable " + s.safely(source.Env)
	case source.EnvFile != "":
		return s.describeEnvFile(source.EnvFile)
	}
	program, _, _ := strings.Cut(source.Command[0], " ")
	return "command " + s.safely(program)
}

func (s Set) describeEnvFile(path string) string { return "env file " + s.safely(path) }

// safely is for the name of a source, where people put the secret itself by mistake, as in env:$TOKEN.
func (s Set) safely(name string) string {
	if before, _, found := strings.Cut(name, "="); found {
		return before + "=…"
	}
	for _, entry := range s.Environ {
		variable, value, _ := strings.Cut(entry, "=")
		if len(value) >= redact.MinLength && strings.HasSuffix(name, value) && isLikelySecret(variable, value) {
			return "(the value of " + variable + ")"
		}
	}
	if policy.LooksSecret("", filepath.Base(name)) {
		return "(what looks like a secret itself)"
	}
	return name
}

// About puts the variable and its source in front of an error's cause.
func (s Set) About(name string, err error) error {
	if err == nil {
		return nil
	}
	e := fault.From(err).At(fmt.Sprintf("secret %s from %s", fault.Name(name), s.Describe(s.Profile.Secrets[name])))
	if e.OfRequest = false; e.Status != fault.TimedOut {
		e.Status = fault.Failed // 126 and 127 speak of the child
	}
	return e
}
