package adopt

import (
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// separate keeps each sealed server away from what could give it another's key, now or at that one's next start.
func (p *Plan) separate() {
	for _, a := range p.adoptees {
		if !a.sealed {
			if !a.inContainer() {
				a.note("it is not sealed, so it can read the other servers' key files")
			}
			continue
		}
		a.keys.extend("hide", p.store.root(), p.store.caches(), p.store.config)
		for _, other := range p.adoptees {
			a.hide(slices.Concat(other.keyFiles, other.envFiles))
			if other != a && other.hasKeys() && slices.ContainsFunc(other.code, a.mayWrite) {
				a.note("it may change the code of %s, and so get that server's keys at its next start; to prevent that, add the code's folder to read_only in its profile", other.title)
			}
		}
		if a.fresh {
			a.keys.extend("read_only", p.hermex)
		}
	}
}

// hide passes over the files that are the server's own, or that its profile shows.
func (a *adoptee) hide(files []string) {
	for _, file := range files {
		if !slices.Contains(a.keyFiles, file) && !a.keys.has("writable", file) && !a.keys.has("read_only", file) {
			a.keys.extend("hide", file)
		}
	}
}

func (a *adoptee) hasKeys() bool {
	filled := func(s setting) bool { return placeholder.MatchString(s.value) }
	return len(a.keys.peek("secrets"))+len(a.keyFiles)+len(a.envFiles) > 0 || slices.ContainsFunc(a.env, filled)
}

// mayWrite goes by the most specific path in the server's own profile.
func (a *adoptee) mayWrite(path string) bool {
	longest := func(key string) (n int) {
		for _, folder := range a.keys.list(key) {
			if cli.Within(resolve(folder), resolve(path)) {
				n = max(n, len(resolve(folder)))
			}
		}
		return n
	}
	return longest("writable") > max(longest("read_only"), longest("hide"))
}
