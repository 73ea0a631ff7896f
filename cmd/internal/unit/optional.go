package unit

import (
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// auditOptional keeps systemd from insisting on the source of an optional secret.
func (d *draft) auditOptional(p *profile) {
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		source := p.Secrets[name]
		if !source.Optional {
			continue
		}
		d.optional = append(d.optional, source.File)
		starts := func(key, prefix string) bool {
			return slices.ContainsFunc(slices.Concat(d.list(key), d.list(key+"Encrypted")), func(line setting) bool { return strings.HasPrefix(line.value, prefix) })
		}
		// A fallback from hermex would reach a program that reads this credential itself.
		if !p.insistsOn(source.Credential) && starts("LoadCredential", source.Credential+":/") && !starts("SetCredential", source.Credential+":") {
			d.doom("name the file in the secret's file and take that line out, or move it to /etc/credstore and use ImportCredential=",
				"the secret %s is optional, but the service does not start without the file of its LoadCredential=", cli.Word(name))
		}
	}
}
