package adopt

import (
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// largestManifest is the most that hermex reads.
const largestManifest = 1 << 20

var errTooManyRules = cli.Errorf(fewerServers, "the servers' profiles would be larger than a manifest's limit of %d MiB", largestManifest>>20)

// separate keeps each sealed server away from what could give it another's key, now or at that one's next start.
func separate(adoptees []*adoptee, s *store, hermex string) error {
	var private []string
	code := map[*adoptee][]string{} // of the servers with keys
	for _, a := range adoptees {
		if private = append(append(private, a.keyFiles...), a.envFiles...); a.hasKeys() {
			code[a] = resolveAll(a.code)
		}
	}
	size := 0
	for _, a := range adoptees {
		if a.sealed {
			a.keys.extend("hide", s.root(), s.caches(), s.config)
			a.hide(private)
		}
		if size += len(strings.Join(a.keys.list("hide"), "")); size > largestManifest {
			return errTooManyRules
		}
	}
	for _, a := range adoptees {
		if !a.sealed {
			if !a.inContainer() {
				a.note("it is not sealed, so it can read the other servers' key files")
			}
			continue
		}
		mayWrite := a.mayWrite()
		for _, other := range adoptees {
			if other != a && slices.ContainsFunc(code[other], mayWrite) {
				a.note("it may change the code of %s, and so get that server's keys at its next start; to prevent that, add the code's folder to read_only in its profile", other.title)
			}
		}
		if a.fresh {
			a.keys.extend("read_only", hermex)
		}
	}
	return nil
}
