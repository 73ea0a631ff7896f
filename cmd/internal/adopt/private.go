package adopt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

const stateVariable = "XDG_STATE_HOME"

// chooseHome gives a sealed server a private home, or else a cache of its own.
func (p *Plan) chooseHome(a *adoptee) error {
	a.private = a.keys.has("use", "private")
	switch {
	case !p.options.Private || !a.sealed:
	case p.profiles.find("private") != nil:
		return cli.Errorf("rename that profile, there and in the entry that uses it", "the profile private in %s takes the place of the built-in one", p.Manifest)
	case !a.private && p.namesHome(a):
		a.note("it gets no private home, since its entry names the whole of yours; name the folders that it needs, and adopt again with --private")
	default:
		p.makePrivate(a)
	}
	if a.private {
		if home := p.store.privateHome(a.keys); home != "" {
			a.say("home", []string{home})
		}
		p.chooseDir(a)
	} else if a.sealed && a.fresh && !a.hasVariable(cacheVariable) {
		// Otherwise all would share one cache, and one could change the code that npx or uvx runs for another.
		a.setVariable(cacheVariable, p.store.cache(a.profileName))
	}
	return nil
}

func (p *Plan) makePrivate(a *adoptee) {
	use := a.keys.list("use")
	if i := slices.Index(use, "sealed"); i >= 0 {
		use[i] = "private"
	}
	a.keys.setList("use", use)
	a.private = true
	if home := a.keys["home"]; home == nil || home == "private" {
		// A home outlasts an undo, after which a server of another name or project may get this profile's name.
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{p.store.id, a.project, a.name}))
		a.keys["home"] = fmt.Sprintf("private:mcp-%s-%x", a.profileName, sum[:6])
	}
	if slices.ContainsFunc(a.env, p.store.setsCache) {
		removeMember(a.variables(), cacheVariable)
		if slices.Contains(a.added.Members, "env") {
			a.removeIfEmpty("env")
		}
		if cache := p.store.cache(a.profileName); holdsFiles(cache) {
			a.note("it no longer looks in %s; copy out any data that it has saved beside its package before you delete that", cache)
		}
	}
}

func (p *Plan) holdsHome(path string) bool {
	return filepath.IsAbs(path) && cli.Within(resolve(path), resolve(p.store.home))
}

// namesHome reports whether the entry would let the server write in the whole home.
func (p *Plan) namesHome(a *adoptee) bool {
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

// startsIn returns the folder in which the client starts a server, or "" if the configuration does not tell.
func (p *Plan) startsIn(a *adoptee) string {
	cwd, _ := a.text("cwd")
	project := cmp.Or(a.project, p.store.project())
	if cwd = p.expandAll(cwd); project != "" && !filepath.IsAbs(cwd) && !placeholder.MatchString(cwd) {
		return filepath.Join(project, cwd)
	}
	return cwd
}

// chooseDir gives a folder to a server that may be started in the home or above it, where hermex refuses a private home.
func (p *Plan) chooseDir(a *adoptee) {
	work, start := p.store.work(a.profileName), p.startsIn(a)
	switch dir := a.keys["dir"]; {
	case dir != nil && dir != work: // its user has chosen one
	case start != "" && !p.holdsHome(start):
		delete(a.keys, "dir")
	default:
		a.keys["dir"] = work
		a.say("works in", []string{work})
		if dir == nil {
			p.note(`a private server cannot work in the home or above it, where a client may start it, so one with no other folder gets an empty one, in which its relative paths start; to choose another, set dir in its profile, or "cwd" in its entry and adopt again`)
		}
		if !isFolder(work) {
			p.folders = append(p.folders, work)
		}
	}
}

// privateHome returns the folder in which hermex keeps the home that a profile names, or "".
func (s *store) privateHome(profile table) string {
	home, _ := profile["home"].(string)
	name, named := strings.CutPrefix(home, "private:")
	if !named {
		return ""
	}
	// The client need not have the variable that this process has.
	usual := filepath.Join(s.state(), "homes", name)
	if state := os.Getenv(stateVariable); filepath.IsAbs(state) && !exists(usual) {
		return filepath.Join(state, "hermex", "homes", name)
	}
	return usual
}

// foldersOf lists a profile's private home and the working directory that adopt has given it, if it has those.
func (s *store) foldersOf(name string, profile table) (folders []string) {
	if home := s.privateHome(profile); home != "" {
		folders = append(folders, home)
	}
	if profile["dir"] == s.work(name) {
		folders = append(folders, s.work(name))
	}
	return folders
}
