package wrapper

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/policy"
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

// withCaches adds those variables, apart from any that the operator has seen to.
func (p *plan) withCaches(supplied map[string]policy.Value) map[string]policy.Value {
	if p.files.view == nil || !p.Sealed {
		return supplied
	}
	if supplied == nil {
		supplied = map[string]policy.Value{}
	}
	supply := func(name, value string) {
		_, set := p.profile.Set[name]
		_, given := supplied[name]
		named := func(rule policy.Rule) bool { return !rule.BuiltIn && rule.Pattern == name }
		if !set && !given && !slices.ContainsFunc(p.profile.Allow, named) && !slices.ContainsFunc(p.profile.Deny, named) {
			supplied[name] = policy.Value{Text: value, Source: "profile sealed"}
		}
	}
	// nix-shell puts it in the session's folder, which is hidden.
	if temp := getenv(p.environ, "TMPDIR"); filepath.IsAbs(temp) && p.files.view.StateOf(temp).State != paths.Writable {
		for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
			if getenv(p.environ, name) == temp {
				supply(name, "/tmp")
			}
		}
	}
	for _, c := range caches {
		if p.files.cache != "" && p.files.view.StateOf(filepath.Join(p.files.home, c.usual)).State != paths.Writable {
			supply(c.variable, filepath.Join(p.files.cache, c.folder))
		}
	}
	return supplied
}

// makeCache makes the cache folder, which is the one thing that a launch leaves on the host.
func (p *plan) makeCache(context.Context, *holdings) error {
	if p.files.cache == "" {
		return nil
	}
	err := os.MkdirAll(p.files.cache, 0o700)
	if err == nil {
		err = p.linkCargoSettings()
	}
	if err != nil {
		return fault.New("set XDG_CACHE_HOME to a folder that you can write to, or remove that one", "cannot prepare the package caches in %s: %v", p.files.cache, fault.Cause(err))
	}
	return nil
}

// linkCargoSettings keeps the user's mirrors and linker, since Cargo has one folder for settings and caches.
func (p *plan) linkCargoSettings() error {
	home := getenv(p.environ, "CARGO_HOME")
	if !filepath.IsAbs(home) {
		home = filepath.Join(p.files.home, ".cargo")
	}
	for _, name := range []string{"config.toml", "config"} {
		if _, err := os.Stat(filepath.Join(home, name)); err != nil {
			continue
		}
		cache, err := os.OpenRoot(p.files.cache) // a child may have left links in it
		if err != nil {
			return err
		}
		defer cache.Close()
		if err = cache.MkdirAll("cargo", 0o700); err == nil {
			err = cache.Symlink(filepath.Join(home, name), "cargo/"+name)
		}
		if os.IsExist(err) {
			return nil
		}
		return err
	}
	return nil
}
