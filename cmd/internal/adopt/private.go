package adopt

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// homes chooses where each sealed server keeps its files, and where it works.
type homes struct {
	private  bool // the user asks for private ones
	places   *places
	profiles *profiles
	whole    *summary
	unmade   []string // working directories that have to be made
}

// choose gives a sealed server a private home, or else a cache of its own.
func (h *homes) choose(a *adoptee) error {
	p := h.places
	a.private = a.keys.has("use", "private")
	switch {
	case !h.private || !a.sealed:
	case h.profiles.find("private") != nil:
		return cli.Errorf("rename that profile, there and in the entry that uses it", "the profile private in %s takes the place of the built-in one", h.profiles.path)
	case !a.private && namesHome(a, p):
		a.note("it gets no private home, since its entry names the whole of yours; name the folders that it needs, and adopt again with --private")
	default:
		makePrivate(a, p.store)
	}
	if a.private {
		if home := p.store.privateHome(a.keys); home != "" {
			a.say("home", []string{home})
		}
		h.chooseDir(a)
	} else if a.sealed && a.fresh && !a.hasVariable(cacheVariable) {
		// Otherwise all would share one cache, and one could change the code that npx or uvx runs for another.
		a.setVariable(cacheVariable, p.store.cache(a.profileName))
	}
	return nil
}

// chooseDir gives a folder to a server that may be started in the home or above it, where hermex refuses a private home.
func (h *homes) chooseDir(a *adoptee) {
	p := h.places
	work, start := p.store.work(a.profileName), p.startsIn(a.server)
	switch dir := a.keys["dir"]; {
	case dir != nil && dir != work: // its user has chosen one
	case start != "" && !p.holdsHome(start):
		delete(a.keys, "dir")
	default:
		a.keys["dir"] = work
		a.say("works in", []string{work})
		if dir == nil {
			h.whole.note(`a private server cannot work in the home or above it, where a client may start it, so one with no other folder gets an empty one, in which its relative paths start; to choose another, set dir in its profile, or "cwd" in its entry and adopt again`)
		}
		if !isFolder(work) {
			h.unmade = append(h.unmade, work)
		}
	}
}

func makePrivate(a *adoptee, s *store) {
	use := a.keys.list("use")
	if i := slices.Index(use, "sealed"); i >= 0 {
		use[i] = "private"
	}
	a.keys.setList("use", use)
	a.private = true
	if home := a.keys["home"]; home == nil || home == "private" {
		// A home outlasts an undo, after which a server of another name or project may get this profile's name.
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{s.id, a.project, a.name}))
		a.keys["home"] = fmt.Sprintf("private:mcp-%s-%x", a.profileName, sum[:6])
	}
	if slices.ContainsFunc(a.env, s.setsCache) {
		removeMember(a.variables(), cacheVariable)
		if slices.Contains(a.added.Members, "env") {
			a.removeIfEmpty("env")
		}
		if cache := s.cache(a.profileName); holdsFiles(cache) {
			a.note("it no longer looks in %s; copy out any data that it has saved beside its package before you delete that", cache)
		}
	}
}

// namesHome reports whether the entry would let the server write in the whole home.
func namesHome(a *adoptee, p *places) bool {
	var paths []string
	for i := 1; i < len(a.command); i++ {
		paths = append(paths, splitPaths(a.argument(i).value)...)
	}
	for _, s := range a.env {
		if mayNameData(s.name) {
			paths = append(paths, splitPaths(s.value)...)
		}
	}
	return slices.ContainsFunc(paths, func(word string) bool { return p.holdsHome(p.pathIn(word)) })
}
