package adopt

import (
	"slices"
	"sync"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// An adoptee is a server that is, or is about to be, behind hermex.
type adoptee struct {
	*server
	*report
	keys     table    // its profile
	arriving []string // the variables that it has to get from the client
	keyFiles []string // files with its keys, which no other server may read
	envFiles []string // those that the client reads for it
	code     []string // its program, script and package, as far as the configuration tells
	asRead   string   // its entry
	added    *additions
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
