package cli

import (
	"fmt"
	"hash/fnv"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// LoadableFiles lists the files of a profile that systemd can read on a service's behalf. An env file
// that a secret takes one name from is not among them, since the service could then read the rest.
func LoadableFiles(p *manifest.Profile) []string {
	files := slices.Clone(p.EnvFile)
	for _, source := range p.Secrets {
		files = append(files, source.File)
	}
	return slices.DeleteFunc(files, func(file string) bool { return !isLoadable(file) })
}

// isLoadable leaves out what has another meaning for systemd than for the service: a home, a descriptor, its own credentials.
func isLoadable(file string) bool {
	return strings.HasPrefix(file, "/") && FitsLoadCredential(file) &&
		!strings.HasPrefix(file, "/dev/fd/") && file != "/dev/stdin" && !strings.HasPrefix(file, "/proc/") && !strings.HasPrefix(file, "/run/credentials/")
}

// FitsLoadCredential reports whether that setting can name a file. It has no quotes, and with a
// space in the path systemd 257 fails to start the service.
func FitsLoadCredential(file string) bool {
	return !strings.ContainsFunc(file, func(r rune) bool {
		return r == '\\' || r == utf8.RuneError || unicode.IsSpace(r) || unicode.IsControl(r)
	})
}

// CredentialFor names the credential that holds a file.
func CredentialFor(file string) string {
	sum := fnv.New64a()
	sum.Write([]byte(file))
	readable := strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, filepath.Base(file))
	return fmt.Sprintf("%s%.40s-%016x", CredentialPrefix, readable, sum.Sum64())
}
