package services

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/cmd/internal/unit"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// A declaration is the state that a manifest asks for.
type declaration struct {
	state
	texts     map[string][]byte // by their files
	manifests map[string]*manifest.Manifest
	warnings  []*wrapper.Error
}

func manifestName(service string, text []byte) string {
	stem := strings.NewReplacer(`\`, "_", ":", "_").Replace(strings.TrimSuffix(service, ".service"))
	return fmt.Sprintf("%s/%s.%.8x.toml", manifestFolder, stem, sha256.Sum256(text))
}

func isManifestName(name string) bool {
	matches, _ := regexp.MatchString(`\.[0-9a-f]{16}\.toml$`, name)
	return matches
}

// declare gives each service a manifest that stands alone.
func declare(m *manifest.Manifest, launcher string, o unit.Options) (*declaration, error) {
	d := &declaration{state: state{Version: stateVersion, Launcher: launcher, Source: m.File}, texts: map[string][]byte{}, manifests: map[string]*manifest.Manifest{}}
	written := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(m.Services)) {
		e := entry{Name: unit.OwnName(name, o), Profile: strings.Join(m.Services[name].Profiles, "+"), Optional: m.Services[name].Optional}
		if other := written[e.Name]; other != "" {
			return nil, cli.Errorf("keep one of them", "%s: services: %s and %s are one service", m.File, other, name)
		}
		written[e.Name] = name
		p, err := m.Resolve(m.Services[name].Profiles, nil)
		var text []byte
		if err == nil {
			text, err = p.Encode(nil) //nolint:staticcheck // only callers outside hermex are to do without it
		}
		if e.Manifest = manifestName(e.Name, text); err == nil {
			d.manifests[e.Manifest], err = manifest.Parse(e.Manifest, text)
		}
		if err != nil {
			return nil, cli.Because(err, "%s: profile %s", m.File, e.Profile)
		}
		if info, err := os.Stat(o.Root.Host(m.File)); err == nil && info.Mode()&0o004 == 0 && len(p.Set) > 0 {
			d.warn("keep what is secret in secrets", "every user can read a service's own manifest, and so the values that profile %s has in set", e.Profile)
		}
		d.texts[e.Manifest], d.Services = text, append(d.Services, e)
	}
	for _, e := range d.Services {
		if template := unit.StandsFor(e.Name, o); template != "" && written[template] == "" {
			d.warn(`if those are meant, declare "`+strings.TrimSuffix(template, ".service")+`"`, "%s runs nothing itself, and the instances of %s are not declared", e.Name, template)
		}
	}
	return d, nil
}

func (d *declaration) warn(hint, format string, args ...any) {
	d.warnings = append(d.warnings, cli.Errorf(hint, format, args...))
}
