package adopt

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

var (
	homeReference    = regexp.MustCompile(`^(~|\$\{(userHome|HOME|env:HOME)\})(/|\$\{(/|pathSeparator)\}|$)`)
	projectReference = regexp.MustCompile(`^\$\{(workspaceFolder|workspaceRoot|CLAUDE_PROJECT_DIR(:-\.)?)\}`)
	fileURL          = regexp.MustCompile(`^(file|sqlite3?|duckdb):/+`)
)

// places tells where a path in a configuration leads on this machine, and what kind of place that is.
type places struct {
	store  *store
	hidden []string // what profile sealed hides
}

// expand fills in the home.
func (p *places) expand(value string) string {
	if reference := homeReference.FindString(value); reference != "" {
		return filepath.Join(p.store.home, value[len(reference):])
	}
	return value
}

// expandAll also fills in the project, if the configuration belongs to one.
func (p *places) expandAll(value string) string {
	if reference := projectReference.FindString(value); reference != "" && p.store.project() != "" {
		return filepath.Join(p.store.project(), value[len(reference):])
	}
	return p.expand(value)
}

func (p *places) pathIn(word string) string { return p.expand(fileURL.ReplaceAllString(word, "/")) }

// startsIn returns the folder in which the client starts a server, or "" if the configuration does not tell.
func (p *places) startsIn(s *server) string {
	cwd, _ := s.text("cwd")
	project := cmp.Or(s.project, p.store.project())
	if cwd = p.expandAll(cwd); project != "" && !filepath.IsAbs(cwd) && !placeholder.MatchString(cwd) {
		return filepath.Join(project, cwd)
	}
	return cwd
}

func (p *places) holdsHome(path string) bool {
	return filepath.IsAbs(path) && cli.Within(resolve(path), resolve(p.store.home))
}

func (p *places) inHome(path string) bool { return cli.Within(resolve(p.store.home), resolve(path)) }

// inStores reports whether a resolved path lies where every server's keys or code are kept.
func (p *places) inStores(path string) bool {
	return liesIn(resolveAll([]string{p.store.root(), p.store.caches(), p.store.state()}), path)
}

// hiderOf returns the hidden path that a path is or lies in, or "".
func (p *places) hiderOf(path string) string {
	path = resolve(path)
	if i := slices.IndexFunc(p.hidden, func(hidden string) bool { return cli.Within(hidden, path) }); i >= 0 {
		return p.hidden[i]
	}
	return ""
}

// isShared reports whether a folder is one in which a new file can run later, or is hidden.
func (p *places) isShared(folder string) bool {
	folder, home := resolve(folder), resolve(p.store.home)
	above := func(name string) bool { return cli.Within(folder, resolve(filepath.Join(home, name))) }
	return p.hiderOf(folder) != "" || filepath.Base(folder) == "bin" || cli.Within(folder, home) ||
		slices.ContainsFunc([]string{".cache", ".config/autostart", ".config/systemd/user", ".local/share/applications", ".local/state"}, above)
}

// hasOwnFolder reports whether a file lies in the home, with nothing beside it but others of its kind and its own copies.
func (p *places) hasOwnFolder(file string) bool {
	folder, kind := filepath.Dir(file), filepath.Ext(file)
	entries, err := os.ReadDir(folder)
	return err == nil && p.inHome(folder) && !p.isShared(folder) && !slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		alike := strings.HasPrefix(e.Name(), filepath.Base(file)) || kind != "" && kind != e.Name() && filepath.Ext(e.Name()) == kind
		return !alike || !e.Type().IsRegular() || isProgram(filepath.Join(folder, e.Name()))
	})
}

// holdsOtherFiles reports whether a folder is one in which code lies among much else.
func (p *places) holdsOtherFiles(folder string) bool {
	return slices.Contains([]string{"Desktop", "Documents", "Downloads"}, filepath.Base(folder)) || p.isShared(folder)
}
