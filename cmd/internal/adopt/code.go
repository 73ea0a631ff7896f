package adopt

import (
	"path/filepath"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// keepCode shows a program that lies in a hidden folder, such as a client's own, along with its package.
func keepCode(a *adoptee, p *places, file string) {
	if code := p.expandAll(file); isRegular(code) {
		a.code = append(a.code, code)
		for folder := filepath.Dir(code); folder != filepath.Dir(folder) && !keepPackage(a, p, folder); {
			folder = filepath.Dir(folder)
		}
	}
	hider := p.hiderOf(file)
	if hider == "" || cli.Within(resolve(p.store.root()), resolve(file)) {
		return
	}
	shown := resolve(file)
	for folder, nearest := filepath.Dir(shown), true; folder != hider && cli.Within(hider, folder); folder, nearest = filepath.Dir(folder), false {
		if nearest || isPackage(folder) {
			shown = folder
		}
	}
	if !a.keys.has("writable", shown) {
		a.keys.extend("read_only", shown)
	}
}

func isPackage(folder string) bool {
	return exists(filepath.Join(folder, "package.json")) || exists(filepath.Join(folder, "pyproject.toml"))
}

// keepPackage reports whether a folder is a package. If so, its .env is taken for the server's own keys.
func keepPackage(a *adoptee, p *places, folder string) bool {
	if !isPackage(folder) || cli.Within(folder, p.store.home) {
		return false
	}
	// The .env of the project that the client has open belongs to no server.
	if file := filepath.Join(folder, ".env"); isRegular(file) && folder != p.store.project() && folder != a.project {
		a.keyFiles = append(a.keyFiles, file)
		a.keys.extend("read_only", file)
	}
	a.code = append(a.code, folder)
	return true
}
