package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// HasPaths reports whether a profile gives its child a mount namespace.
func HasPaths(p *manifest.Profile) bool {
	return HasFileRules(p) || HasNetwork(p) || p.Keys()["record"] != nil
}

// HasFileRules reports whether it sets out to protect files.
func HasFileRules(p *manifest.Profile) bool {
	keys := p.Keys()
	return keys["hide"] != nil || keys["read_only"] != nil || keys["writable"] != nil || HasHosts(p) || strings.HasPrefix(p.Home, "private")
}

// HasNetwork reports whether a profile gives its child a network of its own.
func HasNetwork(p *manifest.Profile) bool { return p.Keys()["network"] != nil }

// HasHosts reports whether a secret of a profile has hosts.
func HasHosts(p *manifest.Profile) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.Secrets)), func(s manifest.Source) bool { return s.Hosts != nil })
}
