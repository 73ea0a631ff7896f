package adopt

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// Many servers save a file by renaming a new one over it, and a database makes a journal beside
// itself. Both take the folder, which is far more than the entry has named.

const (
	codeExtensions     = ".js .mjs .cjs .ts .py .jar .rb .php .sh .dll"
	databaseExtensions = ".db .sqlite .sqlite3 .duckdb"
)

// cannotSaveIn reports whether sealed keeps a folder read-only, in the home and outside the server's project.
func cannotSaveIn(a *adoptee, p *places, folder string) bool {
	cwd, _ := a.text("cwd")
	works := func(dir string) bool {
		return cli.Within(resolve(dir), resolve(folder)) && !cli.Within(resolve(dir), resolve(p.store.home))
	}
	return p.inHome(folder) && !a.mayWrite()(resolve(folder)) && !slices.ContainsFunc([]string{p.expandAll(cwd), a.project, p.store.project()}, works)
}

// noteSaving comes after all of a server's paths are known, since one may hold another.
func noteSaving(a *adoptee, p *places, found opened) {
	for _, file := range found.loneFiles {
		if cannotSaveIn(a, p, filepath.Dir(resolve(file.value))) {
			a.note("it cannot replace the file that %s names, or make files beside it, as many servers do to save; if it saves there, move the file to a new folder of its own, name it there and adopt again", file.name)
		}
	}
	// Its code is not made writable unasked, since that may also be run without hermex.
	i := slices.IndexFunc(found.commandCode, func(file string) bool { return hasExtension(file, codeExtensions) && isRegular(file) })
	if i < 0 {
		return
	}
	folder := filepath.Dir(resolve(found.commandCode[i]))
	entries, _ := os.ReadDir(folder)
	hasData := slices.ContainsFunc(entries, func(e os.DirEntry) bool { return hasExtension(e.Name(), databaseExtensions+" .jsonl .log") })
	if cannotSaveIn(a, p, folder) && (hasData || len(found.granted) == 0) {
		advice := "add that folder to writable in its profile"
		if p.isShared(folder) && p.hiderOf(folder) == "" {
			advice = "move it to a folder of its own, and add that to writable in its profile"
		}
		a.note("it cannot write beside its code, in %s; if it keeps data there, name another place in its settings and adopt again, or %s", folder, advice)
	}
}
