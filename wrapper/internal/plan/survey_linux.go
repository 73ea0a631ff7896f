package plan

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
)

// survey works out what the child sees of the files, and the mounts for that.
func survey(c Checked, values source.Values) (f files, err error) {
	p, env := c.in.Profile, c.in.Environ
	if !profile.HasView(p) || !c.in.Way.Here {
		return f, nil
	}
	here, err := unix.Getwd()
	if err != nil && p.Dir == "" {
		return f, fault.New("start in a folder that exists, or name one with --dir", "cannot find the working directory: %v", err)
	}
	f.dir, f.sealed = cmp.Or(c.dir, here), p.Uses("sealed")
	site := paths.Site{
		Rules: profile.PathRules(p), Workspace: cmp.Or(p.Dir, here), Sealed: f.sealed, Args: c.args,
		Extras: append(ownPaths(c.in.Set), proxyPaths(c, values)...),
		Getenv: func(name string) string { return environ.Get(env, name) },
	}
	if slices.ContainsFunc(site.Rules, func(r paths.Rule) bool { return r.Pattern[0] == '~' }) {
		site.Homes = homes(env)
	}
	if c.scratch != "" {
		site.Extras = append(site.Extras, paths.Extra{Path: string(c.scratch), State: paths.Writable, About: "the scratch home"})
	} else if f.sealed && len(site.Homes) > 0 {
		f.cache = chooseCache(env, site.Homes)
	}
	if f.cache.Folder != "" {
		site.Extras = append(site.Extras, paths.Extra{Path: f.cache.Folder, State: paths.Writable, About: "the package caches of profile sealed"})
	}
	if f.sealed {
		site.Keys = otherSecrets(c.in.Set, site.Extras)
	}
	if f.view, err = paths.Survey(site); err != nil {
		return files{}, err
	}
	if f.cache.Folder != "" && f.view.StateOf(f.cache.Folder).State != paths.Writable {
		f.cache = hold.Cache{} // it has become a link to a protected place
	}
	if f.sealed {
		f.variables = redirections(env, f.view, site.Homes, f.cache.Folder)
		if f.cache.Folder != "" {
			redirectUV(f, site.Homes[0], c.args)
		}
	}

	if !shield.Has(shield.SysAdmin) {
		f.mounts.Add(mounts.User, "", "")
	}
	f.mounts.Add(mounts.Begin, "", "")
	f.view.LayOut(&f.mounts)
	f.mounts.Add(mounts.Enter, f.dir, "")
	f.mounts.Add(mounts.Lock, "", map[bool]string{true: "keyrings"}[f.sealed])
	return f, nil
}

// homes returns the caller's home and the account's, as far as they are known.
func homes(env []string) (list []string) {
	if home := environ.Get(env, "HOME"); filepath.IsAbs(home) {
		list = append(list, home)
	}
	// The root folder is the home of accounts that have none.
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil && filepath.IsAbs(account.HomeDir) && account.HomeDir != "/" {
		list = append(list, account.HomeDir)
	}
	return list
}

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

// redirections gives a variable to each cache that the view has made read-only, and to a temporary folder likewise.
func redirections(env []string, view paths.View, homes []string, cache string) map[string]string {
	all := map[string]string{}
	// nix-shell puts it in the session's folder, which is hidden.
	if temp := environ.Get(env, "TMPDIR"); filepath.IsAbs(temp) && view.StateOf(temp).State != paths.Writable {
		for _, name := range []string{"TMPDIR", "TMP", "TEMP"} {
			if environ.Get(env, name) == temp {
				all[name] = "/tmp"
			}
		}
	}
	for _, c := range caches {
		if cache != "" && view.StateOf(filepath.Join(homes[0], c.usual)).State != paths.Writable {
			all[c.variable] = filepath.Join(cache, c.folder)
		}
	}
	return all
}

// redirectUV is for uv's tools, which uvx locks at each start, and for its Pythons unless the user has some.
// Only a launch that names uv, or whose home shows its traces, gets the variables.
func redirectUV(f files, home string, args []string) {
	has := func(folder string) bool { return unix.Access(filepath.Join(home, folder), unix.F_OK) == nil }
	if !paths.Mentions(args, "uv", "uvx") && !slices.ContainsFunc([]string{".local/share/uv", ".local/bin/uv", ".cache/uv"}, has) {
		return
	}
	for variable, name := range map[string]string{"UV_TOOL_DIR": "tools", "UV_PYTHON_INSTALL_DIR": "python"} {
		if usual := ".local/share/uv/" + name; f.view.StateOf(filepath.Join(home, usual)).State != paths.Writable && (name == "tools" || !has(usual)) {
			f.variables[variable] = filepath.Join(f.cache.Folder, "uv", name)
		}
	}
}

// chooseCache names a folder for the package caches, unless there is nowhere to make one. Root
// leaves none in a folder of another user, who could not open it, and turns to its own home.
func chooseCache(env, homes []string) hold.Cache {
	home := homes[0]
	setting := func(name, usual string) string {
		if folder := environ.Get(env, name); filepath.IsAbs(folder) {
			return folder
		}
		return filepath.Join(home, usual)
	}
	cache := hold.Cache{Folder: filepath.Join(setting("XDG_CACHE_HOME", ".cache"), "hermex", "sealed"), CargoHome: setting("CARGO_HOME", ".cargo")}
	for folder := cache.Folder; ; folder = filepath.Dir(folder) {
		var info unix.Stat_t
		switch err := cmp.Or(unix.Access(folder, unix.W_OK), unix.Stat(folder, &info)); {
		case err == nil && (info.Uid == 0 || os.Geteuid() != 0):
			return cache
		case err == nil && len(homes) > 1:
			return chooseCache(nil, homes[1:])
		case err != unix.ENOENT || folder == filepath.Clean(home):
			return hold.Cache{}
		}
	}
}
