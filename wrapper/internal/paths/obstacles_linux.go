package paths

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// This file knows commands that stop at a protection. Their own messages are out of hermex's sight, so it goes by their words.

// foresee is for git apply, which runs no hook. It removes every file of a patch before it writes
// the first, so an uncommitted edit in any of them is lost when it stops.
func foresee(s *stateMap, trees []*workTree, dir string) error {
	if trees == nil || !s.Sealed {
		return nil
	}
	commands := patchCommands(s.Args)
	at := slices.IndexFunc(trees, func(t *workTree) bool { return commands != nil && t.repository == s.repositoryOf(s.resolve(dir).real) })
	if at < 0 {
		return nil
	}
	t, patches := trees[at], slices.Clone(s.Args)
	for _, named := range [][]string{commands, s.Args} { // the patch may come through a pipe
		for _, word := range words(named) {
			if file := s.resolve(from(dir, word)); file.kind == unix.S_IFREG && !Mentions([]string{word}, "git", "sh", "bash") && s.stateAt(file.real) != Hidden {
				patches = append(patches, string(readRegular(file.real, largestRead)))
			}
		}
		if len(patches) > len(s.Args) {
			break
		}
	}
	for _, patch := range patches {
		for line := range strings.Lines(patch) {
			for _, header := range []string{"--- a/", "+++ b/", "rename from ", "rename to ", "copy to ", "diff --git a/"} {
				name, found := strings.CutPrefix(line, header)
				if !found {
					continue
				}
				name, _, _ = strings.Cut(strings.TrimRight(name, "\t\r\n"), " b/")
				if n := s.obstacleAt(path.Join(t.top, name)); n != nil {
					return fault.New("run it outside hermex, leave that file out with git's --exclude, or add --writable "+t.freeing(n),
						"the patch is refused, since git would remove its other files and then stop at %s, which is protected", fault.Name(name))
				}
			}
		}
	}
	return nil
}

// patchCommands returns the commands of a command line, or of a script in it, that have git write all files of a patch.
func patchCommands(args []string) (commands []string) {
	for text := range strings.FieldsFuncSeq(strings.Join(args, " "), func(r rune) bool { return strings.ContainsRune("\n;&|", r) }) {
		if command := []string{text}; Mentions(command, "git") && Mentions(command, "apply", "am") &&
			!Mentions(command, "stash", "commit", "--check", "--stat", "--numstat", "--summary", "--cached", "--exclude", "--include") {
			commands = append(commands, text)
		}
	}
	return commands
}

func obstacles(s *stateMap, trees []*workTree, env []string, failed bool) (warnings fault.Warnings) {
	for _, t := range trees {
		if failed && Mentions(s.Args, "git") && Within(s.Workspace, t.top) {
			obstaclesOfGit(s, t, &warnings)
		}
	}
	if failed && s.Private && s.Home != "" {
		obstaclesOfInstalls(s, env, &warnings)
	}
	if !Mentions(s.Args, "npm", "pnpm", "yarn") || !Mentions(s.Args, "install", "i", "ci", "add", "update", "remove") {
		return warnings
	}
	// Both of these can also end with status 0.
	husky, manifest := join(s.Workspace, ".husky"), s.readSettings(join(s.Workspace, "package.json"))
	switch r := s.repositoryOf(s.Workspace); {
	case environ.Get(env, "HUSKY") == "0" || !strings.Contains(manifest, `"husky`):
	case failed && s.stateAt(husky) == ReadOnly && strings.Contains(manifest, "husky install"):
		warnings.Add("add --set HUSKY=0 for the install, which then leaves the hooks as they are, or --writable "+husky, "husky writes to %s at each install, and that is read-only", husky)
	case r != nil && s.stateAt(join(r.common, "config")) == ReadOnly && !strings.Contains(s.readSettings(join(r.common, "config")), ".husky"):
		warnings.Add("run `npm run prepare` once outside hermex", "husky cannot turn on its hooks, since git's configuration is read-only")
	}
	if Mentions(s.Args, "pnpm") && s.Home == "" && len(s.homes) > 0 {
		store := join(s.homes[0], ".local/share/pnpm")
		if s.stateAt(store) == ReadOnly && strings.Contains(s.readSettings(join(s.Workspace, "node_modules/.modules.yaml")), store+"/") {
			warnings.Add("add --writable "+store+", or run `pnpm install --force` here, and again when you go back to pnpm outside hermex",
				"pnpm cannot change node_modules, which comes from its read-only store in %s", store)
		}
	}
	return warnings
}

// obstaclesOfInstalls knows the tools that install beside the user's own programs, and a pnpm whose store is in an unusual place.
func obstaclesOfInstalls(s *stateMap, env []string, warnings *fault.Warnings) {
	says := func(words ...string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !Mentions(s.Args, word) })
	}
	global := Mentions(s.Args, "install", "i", "add") && Mentions(s.Args, "-g", "--global")
	for _, tool := range []struct {
		named            bool
		folder, variable string
	}{
		{says("cargo", "install"), ".cargo/bin", "CARGO_INSTALL_ROOT"},
		{says("go", "install"), "go/bin", "GOBIN"},
		{says("uv", "tool", "install"), ".local/bin", "UV_TOOL_BIN_DIR"},
		{says("pnpm") && global, ".local/share/pnpm/global", ""},
		{says("npm") && global, "", "npm_config_prefix"},
	} {
		switch {
		case !tool.named || tool.folder != "" && s.stateAt(join(s.homes[0], tool.folder)) != ReadOnly:
		case tool.variable == "":
			warnings.Add("install it outside hermex, or run it with `pnpm dlx`", "pnpm's global packages are read-only")
		case environ.Get(env, tool.variable) == "" && !Mentions(s.Args, tool.variable, "--prefix", "--root"):
			warnings.Add("install it outside hermex, or into the private home with --set "+tool.variable+"="+join(s.homes[0], "tools"),
				"a child cannot install a program beside yours, since those folders are read-only")
		}
	}
	if !says("pnpm") || Mentions(s.Args, "--store-dir") {
		return
	}
	usual := join(s.homes[0], ".local/share/pnpm/store")
	if s.stateAt(usual) == ReadOnly {
		warnings.Add("give pnpm another with --store-dir, or show less of the folders above it", "pnpm's store %s is read-only", usual)
	}
	_, rest, _ := strings.Cut(s.readSettings(join(s.Workspace, "node_modules/.modules.yaml")), "storeDir")
	line, _, _ := strings.Cut(rest, "\n")
	if store := strings.Trim(line, `":, `); path.IsAbs(store) && !Within(store, usual) {
		warnings.Add("give pnpm that folder with --store-dir, or remove node_modules each time that you change sides",
			"pnpm cannot change node_modules, which comes from another store, %s", fault.Name(parent(store)))
	}
}

func obstaclesOfGit(s *stateMap, t *workTree, warnings *fault.Warnings) {
	var protected, readOnly []string
	for _, n := range t.protected {
		if s.stateAt(n.real) != Writable {
			protected = append(protected, n.real)
		}
		if s.stateAt(n.real) == ReadOnly || n.isFolder() {
			readOnly = append(readOnly, n.real)
		}
	}
	if slices.Sort(protected); Mentions(s.Args, "clean") && protected != nil {
		warnings.Add("if git was to remove it, do that outside hermex", "one cause may be that git cannot remove what is protected: %s", enumerate(protected))
	}
	if slices.Sort(readOnly); t.obstacle == t.top {
		readOnly = []string{t.top}
	}
	const hint = "if git has stopped at such a path, see with `git status` what it has changed or removed first; " +
		"undo that, and repeat the command outside hermex or with --writable for the path as it is named here"
	if readOnly != nil && Mentions(s.Args, "reset", "restore", "checkout", "stash", "cherry-pick", "revert", "am", "apply", "rm", "mv", "--continue", "--abort", "--no-verify") {
		warnings.Add(hint, "one cause may be that git cannot change what is protected: %s", fault.List(readOnly, 10))
	}
	if Mentions(s.Args, "submodule", "--recurse-submodules") && s.stateAt(join(t.common, "config")) == ReadOnly {
		warnings.Add("run it outside hermex", "`git submodule` writes to git's configuration even if it has nothing to do, and that is read-only")
	}
}

// mayRunGit is true for a command line that names git, for a shell that has yet to be told, and for none.
func mayRunGit(args []string) bool {
	return len(args) == 0 || Mentions(args, "git") || Mentions(args[:1], "sh", "bash", "zsh", "fish") && !slices.Contains(args, "-c")
}
