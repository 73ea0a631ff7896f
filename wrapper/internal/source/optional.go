package source

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/envfile"
	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// Lacks reports whether a secret's source is not there. One that is there and cannot be used is not lacking, so the launch says why.
func (s Set) Lacks(name string, source profile.Source) bool {
	if source.Env != "" {
		return environ.Get(s.Environ, source.Env) == ""
	}
	if source.Credential != "" && environ.Get(s.Environ, "CREDENTIALS_DIRECTORY") == "" {
		return true
	}
	from, err := s.OriginOf(source)
	if err != nil || source.EnvFile == "" || !from.Regular {
		return errors.Is(err, fs.ErrNotExist)
	}
	if info, err := os.Stat(from.Path); err != nil || info.Size() > envfile.MaxSize {
		return false
	}
	text, err := os.ReadFile(from.Path)
	entries, malformed := envfile.Parse(text)
	return err == nil && malformed == nil && !slices.ContainsFunc(entries, func(e envfile.Entry) bool { return e.Name == name })
}
