package adopt

import (
	"slices"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// largestManifest is the most that hermex reads.
const largestManifest = 1 << 20

var errTooManyRules = cli.Errorf(fewerServers, "the servers' profiles would be larger than a manifest's limit of %d MiB", largestManifest>>20)

// separate keeps each sealed server away from what could give it another's key, now or at that one's next start.
func (p *Plan) separate() error {
	var private []string
	code := map[*adoptee][]string{} // of the servers with keys
	for _, a := range p.adoptees {
		if private = append(append(private, a.keyFiles...), a.envFiles...); a.hasKeys() {
			code[a] = resolveAll(a.code)
		}
	}
	size := 0
	for _, a := range p.adoptees {
		if a.sealed {
			a.keys.extend("hide", p.store.root(), p.store.caches(), p.store.config)
			a.hide(private)
		}
		if size += len(strings.Join(a.keys.list("hide"), "")); size > largestManifest {
			return errTooManyRules
		}
	}
	for _, a := range p.adoptees {
		if !a.sealed {
			if !a.inContainer() {
				a.note("it is not sealed, so it can read the other servers' key files")
			}
			continue
		}
		mayWrite := a.mayWrite()
		for _, other := range p.adoptees {
			if other != a && slices.ContainsFunc(code[other], mayWrite) {
				a.note("it may change the code of %s, and so get that server's keys at its next start; to prevent that, add the code's folder to read_only in its profile", other.title)
			}
		}
		if a.fresh {
			a.keys.extend("read_only", p.hermex)
		}
	}
	return nil
}

// hide passes over the files that are the server's own, or that its profile shows.
func (a *adoptee) hide(files []string) {
	a.keys.extend("hide", without(files, slices.Concat(a.keyFiles, a.keys.list("writable"), a.keys.list("read_only")))...)
}

func (a *adoptee) hasKeys() bool {
	filled := func(s setting) bool { return placeholder.MatchString(s.asFilled()) }
	return len(a.keys.peek("secrets"))+len(a.keyFiles)+len(a.envFiles) > 0 || slices.ContainsFunc(a.env, filled)
}

// mayWrite returns a test for resolved paths, which goes by the most specific path in the server's own profile.
func (a *adoptee) mayWrite() func(path string) bool {
	writable := resolveAll(a.keys.list("writable"))
	closed := sync.OnceValue(func() []string { return resolveAll(slices.Concat(a.keys.list("read_only"), a.keys.list("hide"))) })
	return func(path string) bool {
		longest := func(folders []string) (n int) {
			for _, folder := range folders {
				if cli.Within(folder, path) {
					n = max(n, len(folder))
				}
			}
			return n
		}
		open := longest(writable)
		return open > 0 && open > longest(closed())
	}
}

func resolveAll(paths []string) (resolved []string) {
	for _, path := range paths {
		resolved = append(resolved, resolve(path))
	}
	return resolved
}
