package plan

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
)

// caches lists the variables that send tools to the cache folder of profile sealed. The user's own
// caches stay read-only, because what is in them is later run with the user's keys.
var caches = [...]struct{ variable, folder, usual string }{
	{"XDG_CACHE_HOME", "xdg", ".cache"}, // pip, uv, Deno, ccache and many more
	{"GOCACHE", "xdg/go-build", ".cache/go-build"},
	{"GOPATH", "go", "go"},
	{"GOMODCACHE", "go/pkg/mod", "go/pkg/mod"},
	{"CARGO_HOME", "cargo", ".cargo"},
	{"npm_config_cache", "npm", ".npm"},
	{"PNPM_HOME", "pnpm", ".local/share/pnpm"},
	{"YARN_GLOBAL_FOLDER", "yarn", ".yarn/berry"},
}

// redirect gives a variable to each cache that the child could not write to, and to a temporary folder likewise.
func (f *files) redirect(env, homes, args []string) {
	f.variables = map[string]string{}
	// nix-shell puts it in the session's folder, which is hidden.
	if temp := environ.Get(env, "TMPDIR"); filepath.IsAbs(temp) && f.view.StateOf(temp).State != paths.Writable {
		for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
			if environ.Get(env, name) == temp {
				f.variables[name] = "/tmp"
			}
		}
	}
	folder := f.cache.Folder
	if f.home != "" {
		folder = filepath.Join(f.home, ".hermex-cache")
	} else if folder == "" {
		return
	}
	closed := func(usual string) bool { // in a private home, a hidden folder is the child's own
		state := f.view.StateOf(filepath.Join(homes[0], usual)).State
		return state == paths.ReadOnly || state == paths.Hidden && f.home == ""
	}
	for _, c := range caches {
		if closed(c.usual) {
			f.variables[c.variable] = filepath.Join(folder, c.folder)
		}
	}
	// Only a launch that names uv, or whose home shows its traces, gets these.
	has := func(folder string) bool { return unix.Access(filepath.Join(homes[0], folder), unix.F_OK) == nil }
	if !paths.Mentions(args, "uv", "uvx") && !slices.ContainsFunc([]string{".local/share/uv", ".local/bin/uv", ".cache/uv"}, has) {
		return
	}
	// uvx locks its tools at each start. Its Pythons stay where they are if the user has some.
	for variable, name := range map[string]string{"UV_TOOL_DIR": "tools", "UV_PYTHON_INSTALL_DIR": "python"} {
		if usual := ".local/share/uv/" + name; closed(usual) && (name == "tools" || !has(usual)) {
			f.variables[variable] = filepath.Join(folder, "uv", name)
		}
	}
	if f.home != "" {
		f.variables["UV_LINK_MODE"] = "copy" // no hard link crosses from the home to the workspace, and uv would warn of that
	}
}

func chooseCache(env, homes []string) hold.Cache {
	cache := hold.Cache{Folder: ownFolder(env, homes, "XDG_CACHE_HOME", ".cache", "hermex/sealed"), CargoHome: setting(env, "CARGO_HOME", homes[0], ".cargo")}
	if cache.Folder == "" {
		return hold.Cache{}
	}
	return cache
}
