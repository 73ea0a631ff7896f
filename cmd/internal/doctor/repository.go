package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// gitVariables are those of the user's own that say where git's configuration is.
var gitVariables = []string{"HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}

// openHooks returns the hooks and the configuration of the real workspace that a child can change.
// It asks git where they are, so that it does not share a mistake with the profile.
func (x *experiment) openHooks(ctx context.Context, workspace string) (open []string, err error) {
	env := []string{"PATH=" + os.Getenv("PATH")}
	for _, name := range gitVariables {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	if workspace, err = filepath.Abs(workspace); err != nil {
		return nil, err
	}
	git, err := wrapper.Open(wrapper.Options{Environ: env, Keys: map[string]any{"allow": gitVariables}})
	if err != nil {
		return nil, err
	}
	for _, folder := range workTrees(workspace) {
		x.Tried = append(x.Tried, hookPlaces(ctx, git, folder)...)
	}
	if x.Tried == nil {
		return nil, nil
	}
	cache, err := os.MkdirTemp("", "hermex-doctor-") // so that the launch leaves nothing in the home
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(cache)
	w, err := x.open(workspace, append(env, "XDG_CACHE_HOME="+cache, "XDG_STATE_HOME="+cache))
	if err != nil {
		return nil, err
	}
	result, err := w.Run(ctx, wrapper.Request{Argv: x.argv(hooksRole), Stdin: strings.NewReader(string(x.encode()))})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(result.Err(), json.Unmarshal(result.Stdout, &open)); err != nil {
		return nil, cli.Errorf("see whether `hermex run` works under this profile", "the probe did not run in %s: %v", workspace, err)
	}
	return open, nil
}

// workTrees lists the workspace, and the repositories in it if it is not the home or above it.
func workTrees(workspace string) []string {
	list := []string{workspace}
	if cli.Within(workspace, os.Getenv("HOME")) {
		return list
	}
	_ = filepath.WalkDir(workspace, func(path string, entry fs.DirEntry, err error) error { // it passes over what cannot be read
		if err == nil && entry.Name() == ".git" && filepath.Dir(path) != workspace {
			list = append(list, filepath.Dir(path))
		}
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return filepath.SkipDir
		}
		return nil
	})
	return list
}

// hookPlaces returns nothing outside a repository, or without git.
func hookPlaces(ctx context.Context, git *wrapper.Wrapper, folder string) (places []string) {
	ask := func(dir, separator string, args ...string) []string {
		result, err := git.Run(ctx, wrapper.Request{Argv: append([]string{"git"}, args...), Dir: dir})
		if err != nil || result.Err() != nil {
			return nil
		}
		return strings.Split(strings.TrimSuffix(string(result.Stdout), separator), separator)
	}
	from := func(dir, file string) string {
		if filepath.IsAbs(file) {
			return file
		}
		return dir + "/" + file
	}
	top := ask(folder, "\n", "rev-parse", "--show-toplevel")
	if top == nil {
		return nil
	}
	for _, file := range ask(top[0], "\n", "rev-parse", "--git-path", "config", "--git-path", "hooks") {
		places = append(places, from(top[0], file))
		hooks, _ := os.ReadDir(from(top[0], file)) // the configuration is no folder
		for _, hook := range hooks {
			places = append(places, from(top[0], file)+"/"+hook.Name())
		}
	}
	includes := ask(top[0], "\x00", "config", "-z", "--show-origin", "--path", "--get-regexp", `^include(if\..*)?\.path$`)
	for pair := range slices.Chunk(includes, 2) {
		_, file, _ := strings.Cut(pair[len(pair)-1], "\n")
		places = append(places, from(filepath.Dir(from(top[0], strings.TrimPrefix(pair[0], "file:"))), file))
	}
	return places
}

// changeable is the probe's part. It changes nothing, since these files are real.
func (x *experiment) changeable() (open []string) {
	for _, place := range x.Tried {
		nearest := place
		info, err := os.Stat(nearest)
		for ; os.IsNotExist(err) && nearest != "/"; info, err = os.Stat(nearest) {
			nearest = filepath.Dir(nearest)
		}
		if err == nil && (info.IsDir() || info.Mode().IsRegular()) && canChange(nearest) {
			open = append(open, filepath.Clean(place))
		}
	}
	return open
}
