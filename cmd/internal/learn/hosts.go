package learn

import (
	"net/netip"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/manifest"
)

// findHosts gives the command each host that it is refused, until it works or asks for no other.
func (s *Search) findHosts(others []grant, works func([]grant) bool) (found []grant) {
	s.say("warning: this opens the network to each host that the command asks for, so it can send there all that it can read")
	var addresses []string
	reference := s.reference
	defer func() { s.reference = reference }() // the output with all hosts is the one to compare with
	// A command that already works is never given more.
	for given, more := []grant(nil), true; more; given = slices.Concat(others, found) {
		if s.reference = nil; works(given) && !s.SameOutput || s.err != nil {
			break
		}
		more = given == nil && len(others) > 0
		for _, entry := range s.refused {
			if _, err := netip.ParseAddrPort(entry); err == nil { // hermex judges where a name leads, but a listed address may be a cloud's metadata service
				if !slices.Contains(addresses, entry) {
					s.say("the command asks for the address %s, which stays closed; if that is meant, add --network %[1]s", entry)
					addresses = append(addresses, entry)
				}
			} else if g := (grant{"network", entry}); isEntry(entry) && !slices.Contains(found, g) {
				s.say("opening the network to %s", entry)
				found, more = append(found, g), true
			}
		}
	}
	return found
}

// isEntry is false where a secret has been taken out of the name.
func isEntry(entry string) bool {
	_, err := new(manifest.Manifest).Resolve(nil, map[string]any{"network": []string{entry}})
	return err == nil
}
