package paths

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/gitconfig"
)

// gitFolders is the built-in pattern that finds repositories. What it matches is not protected
// itself: a hookFinder protects each place from which git would take code or configuration there.
const gitFolders = "**/*.git"

// A hookFinder follows git's own steps. It takes paths as git would spell them, so that each link on the way is pinned.
type hookFinder struct {
	gitCode
	s      *stateMap
	rule   Rule
	rank   int
	global gitconfig.File
	seen   map[string]bool

	showing bool // it is at the global configuration, under private
	needed  bool // it is at the workspace's own hooks or configuration
	files   map[string]gitconfig.File
}

// protectGit goes through the workspace's repository, and the matches of gitFolders.
func protectGit(s *stateMap, rules []*rule) gitCode {
	at := slices.IndexFunc(rules, (*rule).findsGit)
	if at < 0 {
		return gitCode{}
	}
	f := &hookFinder{s: s, rule: rules[at].Rule, rank: rules[at].rank, seen: map[string]bool{}, files: map[string]gitconfig.File{}}
	f.attributes = map[string]string{}
	f.readGlobal()
	if r := s.repositoryOf(s.Workspace); r != nil {
		s.gits = slices.Insert(s.gits, 0, join(r.top, ".git"))
	}
	for _, git := range s.gits {
		top := parent(git)
		switch kind := s.resolve(git).kind; {
		case path.Base(git) != ".git":
			top = git // a bare repository runs its hooks there
		case kind == unix.S_IFREG:
			f.protect(git, "it says where git's hooks are")
			git = pointee(s.resolve(git).real, "gitdir: ")
		}
		f.folder(git, top)
	}
	return f.gitCode
}

func (f *hookFinder) protect(file, why string) {
	t := f.s.resolve(file)
	if f.showing && (t.isFolder() || unix.Access(t.real, unix.X_OK) == nil) {
		f.s.show(file, ReadOnly, why)
	} else if f.needed && t.kind != 0 {
		f.needs = append(f.needs, t.real)
	}
	switch {
	case f.showing && t.kind == 0:
	case t.isFolder() && Within(f.s.Workspace, t.real):
		f.open = append(f.open, t)
	case f.s.Private && t.kind != 0 && f.s.isTracked(t.real):
		f.watched = append(f.watched, Rule{Pattern: t.real, BuiltIn: true})
	case t.kind == unix.S_IFREG, t.isFolder(), t.shut != "":
		f.s.add(&rule{Rule: Rule{Pattern: file, State: ReadOnly, Source: f.rule.Source, BuiltIn: true}, rank: f.rank, narrows: true, derived: true,
			about: why + " (" + f.rule.Source + ")"}, file)
	}
}

// expect is protect for a path that git looks for, so that its absence is a way in.
func (f *hookFinder) expect(file, why string) {
	if t := f.s.resolve(file); t.kind == 0 && t.shut == "" && !f.showing {
		f.open = append(f.open, t)
	}
	f.protect(file, why)
}

func (f *hookFinder) readGlobal() {
	files := []string{"/etc/gitconfig"}
	if folder := f.s.Getenv("XDG_CONFIG_HOME"); folder != "" {
		files = append(files, folder+"/git/config")
	}
	for _, home := range f.s.homes {
		files = append(files, join(home, ".config/git/config"), join(home, ".gitconfig"))
	}
	named := []string{f.s.Getenv("GIT_CONFIG_SYSTEM"), f.s.Getenv("GIT_CONFIG_GLOBAL")}
	for _, file := range append(files, named...) {
		if !path.IsAbs(file) {
			continue
		}
		// In its usual place it has the state that the rules give that place. A repository of dotfiles is not that.
		if t := f.s.resolve(file); len(t.links) > 0 || slices.Contains(named, file) {
			f.protect(file, "git's configuration")
		}
		f.global = append(f.global, f.read(file)...)
	}
	// No child can have written these, so what they name can be shown. A commit would otherwise pass the user's own checks and filters by.
	f.showing = f.s.Private
	for _, e := range f.global {
		if f.showing && isHarmless(e.Key) && strings.Contains(e.Value, "/") {
			f.entry(e, nowhere)
		}
	}
	f.showing = false
}

// nowhere is a folder from which no relative path leads to anything.
const nowhere = "/dev/null"

// read returns the entries of a file and of all that it includes, whatever the condition: a child can change the branch.
func (f *hookFinder) read(file string) gitconfig.File {
	const mostFiles = 1 << 16
	key := join(f.s.resolve(parent(file)).real, path.Base(file))
	all, known := f.files[key]
	if known || len(f.files) > mostFiles {
		return all
	}
	f.configs = append(f.configs, f.s.resolve(file).real)
	f.files[key] = nil                                                         // for a file that includes itself
	entries, _ := gitconfig.Parse(readRegular(f.s.resolve(file).real, 16<<20)) // with a damaged one, git runs nothing
	for _, e := range entries {
		if e.Key == "include.path" || strings.HasPrefix(e.Key, "includeif.") && strings.HasSuffix(e.Key, ".path") {
			included := f.s.place(parent(file), e.Value)
			f.expect(included, "git's configuration includes it")
			for _, inner := range f.read(included) {
				if inner.Key == attributesKey && e.Key != "include.path" {
					inner.Value = "" // it is not known whether git takes it
				}
				all = append(all, inner)
			}
		} else if e.Value != "" && slices.Contains(keysOfCode, e.Key[strings.LastIndexByte(e.Key, '.')+1:]) || e.Key == "extensions.worktreeconfig" || e.Key == attributesKey {
			all = append(all, e)
		}
	}
	f.files[key] = all[:min(len(all), 1000)] // a child's file may include another many times over
	return f.files[key]
}

// keysOfCode are the last names of the keys whose values git runs without being asked to, or takes hooks from.
var keysOfCode = []string{
	"hookspath", "templatedir", "fsmonitor", "sshcommand", "gitproxy", "askpass", "editor", "pager", "clean", "smudge", "process", "textconv",
	"command", "external", "driver", "helper", "program", "difffilter", "uploadpack", "receivepack", "update", "cmd", "defaultkeycommand",
	"alternaterefscommand",
}

// folder protects a git folder for one work tree, and those of its other work trees and submodules.
func (f *hookFinder) folder(git, top string) {
	t := f.s.resolve(git)
	if git == "" || !t.isFolder() && t.shut == "" || f.seen[t.real+"\x00"+top] {
		return
	}
	f.seen[t.real+"\x00"+top] = true
	common := git
	if path.Base(parent(t.real)) == "worktrees" {
		common = git + "/../.."
		f.protect(git+"/commondir", "it says where git's hooks are")
		f.protect(git+"/gitdir", "it says where git's work tree is")
	} else if file := f.s.resolve(git + "/commondir"); file.kind != 0 {
		f.s.warn("look at it and remove it, before you run git there", "%s makes git take its hooks and configuration from another folder", file.real)
	}
	if config := f.s.resolve(common + "/config"); config.kind == 0 && config.shut == "" && f.s.resolve(git+"/HEAD").kind == 0 {
		if path.Base(git) == ".git" {
			f.protect(git+"/hooks", "git init would keep these hooks")
		}
		return // only its name is git's
	}
	own := f.s.repositoryOf(f.s.Workspace)
	needed := own != nil && own.folder == t.real
	f.needed = needed
	f.expect(common+"/config", "git's configuration")
	f.hooks(common + "/hooks")
	entries := slices.Concat(f.global, f.read(common+"/config"))
	if slices.ContainsFunc(entries, func(e gitconfig.Entry) bool { return e.Key == "extensions.worktreeconfig" && e.Value != "false" }) {
		f.expect(git+"/config.worktree", "git's configuration")
		entries = append(entries, f.read(git+"/config.worktree")...)
	} else {
		f.protect(git+"/config.worktree", "git's configuration")
	}
	for i, e := range entries {
		switch f.needed = needed && i >= len(f.global); {
		case e.Key != attributesKey:
			f.entry(e, top)
		case e.Value == "":
			f.attributes[t.real] = ""
		default:
			f.attributes[t.real] = f.s.place(top, e.Value)
		}
	}
	f.needed = false
	f.submodules(git + "/modules")
	if common = f.s.resolve(common).real; !f.seen[common] {
		f.seen[common] = true
		if path.Base(common) == ".git" {
			f.folder(common, parent(common))
		}
		for _, other := range foldersIn(common + "/worktrees") {
			top := parent(from(other, pointee(other+"/gitdir", "")))
			f.folder(other, top)
			f.worktrees = append(f.worktrees, [2]string{other, top})
		}
	}
}

func (f *hookFinder) entry(e gitconfig.Entry, top string) {
	switch e.Key {
	case "core.hookspath":
		f.hooks(f.s.place(top, e.Value))
	case "init.templatedir":
		f.protect(f.s.place(top, e.Value), "git copies hooks from it")
	default:
		for _, word := range append(strings.FieldsFunc(e.Value, func(r rune) bool { return strings.ContainsRune(" \t!'\";", r) }), e.Value) {
			if file := f.s.place(top, word); strings.ContainsAny(word, "/.") && f.s.resolve(file).kind == unix.S_IFREG {
				f.protect(file, "git's configuration names it as a program")
			}
		}
	}
}

// hooks protects a folder of them, and what the links in it lead to.
func (f *hookFinder) hooks(folder string) {
	if f.seen[folder+"/"] {
		return
	}
	f.seen[folder+"/"] = !f.showing
	f.expect(folder, "git's hooks")
	entries, _ := os.ReadDir(folder) // what git cannot list, it may still run, and that is read-only now
	for _, entry := range entries {
		if entry.Type() == os.ModeSymlink && !Within(f.s.Workspace, f.s.resolve(folder).real) {
			f.expect(join(folder, entry.Name()), "one of git's hooks is a link to it")
		}
		if slices.Contains(eagerHooks, entry.Name()) {
			f.eager = append(f.eager, entry.Name())
		}
	}
}

// submodules finds their git folders, also of those that are not checked out. A submodule's name can have slashes.
func (f *hookFinder) submodules(modules string) {
	for _, folder := range foldersIn(modules) {
		if f.s.resolve(folder+"/HEAD").kind == 0 {
			f.submodules(folder)
			continue
		}
		config, _ := gitconfig.Parse([]byte(f.s.readSettings(folder + "/config"))) // as in read
		f.folder(folder, f.s.resolve(from(folder, config.Get("core.worktree"))).real)
	}
}

func foldersIn(folder string) (list []string) {
	entries, _ := os.ReadDir(folder) // most repositories have none
	for _, entry := range entries {
		if entry.IsDir() {
			list = append(list, join(folder, entry.Name()))
		}
	}
	return list
}
