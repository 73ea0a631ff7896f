package wrapper

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	prof "github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// chooseView works out what the child sees of the files, and the mounts for that.
func (p *plan) chooseView() error {
	if !p.hasPaths() || !p.here() {
		return nil
	}
	p.Sealed = prof.UsesBuiltIn(p.profile, "sealed")
	if p.earlier != nil {
		p.files, p.View = p.earlier.files, p.earlier.View
		return nil
	}
	here, err := unix.Getwd()
	if err != nil && (p.profile.Dir == "" || p.Dir == "") {
		return fault.New("start in a folder that exists, or name one with --dir", "cannot find the working directory: %v", err)
	}
	site := paths.Site{
		Rules: prof.PathRules(p.profile), Workspace: cmp.Or(p.profile.Dir, here), Sealed: p.Sealed,
		Getenv: func(name string) string { return getenv(p.environ, name) },
	}
	if slices.ContainsFunc(site.Rules, func(r paths.Rule) bool { return r.Pattern[0] == '~' }) {
		site.Homes = p.homes()
	}
	if p.Sealed && p.scratch == "" && len(site.Homes) > 0 {
		p.files.home, p.files.cache = site.Homes[0], p.chooseCache(site.Homes[0])
	}
	site.Extras = append(p.ownPaths(), p.proxyPaths()...)
	if p.Sealed {
		site.Keys = p.otherSecrets(site.Extras)
	}
	if p.files.view, err = paths.Survey(site); err != nil {
		return err
	}
	if p.files.cache != "" && p.files.view.StateOf(p.files.cache).State != paths.Writable {
		p.files.cache = "" // it has become a link to a protected place
	}

	if mayMount, _ := shield.Capable(); !mayMount {
		p.View.Add(mounts.User, "", "")
	}
	p.View.Add(mounts.Begin, "", "")
	p.files.view.LayOut(&p.View)
	p.View.Add(mounts.Enter, cmp.Or(p.Dir, here), "")
	p.View.Add(mounts.Lock, "", map[bool]string{true: "keyrings"}[p.Sealed])
	return nil
}

// homes returns the caller's home and the account's, as far as they are known.
func (p *plan) homes() (list []string) {
	if home := getenv(p.environ, "HOME"); filepath.IsAbs(home) {
		list = append(list, home)
	}
	// The root folder is the home of accounts that have none.
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil && filepath.IsAbs(account.HomeDir) && account.HomeDir != "/" {
		list = append(list, account.HomeDir)
	}
	return list
}

// ownPaths lists the paths that the launch itself reads or makes.
func (p *plan) ownPaths() (list []paths.Extra) {
	add := func(file string, state paths.State, about string) {
		if filepath.IsAbs(file) {
			list = append(list, paths.Extra{Path: file, State: state, About: about})
		}
	}
	source := func(file, credential, about string) {
		if file, _ = p.expandHome(file); credential != "" { // checkSources reports a source that is missing
			file, _ = p.credential(credential)
		}
		if !isDescriptorPath(file) {
			add(file, paths.Hidden, about)
		}
	}
	for _, name := range p.secretNames() {
		s := p.profile.Secrets[name]
		source(cmp.Or(s.File, s.EnvFile), s.Credential, "the source of secret "+name)
	}
	for _, file := range p.profile.EnvFile {
		source(file, "", "an env file of the profile")
	}
	source(p.profile.StdinFile, p.profile.StdinCredential, "the secret for standard input")
	if file, err := filepath.Abs(p.manifest.File); err == nil && p.manifest.File != "" && !isDescriptorPath(file) {
		add(file, paths.ReadOnly, "the manifest")
	}
	add(string(p.scratch), paths.Writable, "the scratch home")
	add(p.files.cache, paths.Writable, "the package caches of profile sealed")
	return list
}

// otherSecrets lists the sources of the manifest's other profiles. Naming sealed puts its default profile aside, which must not uncover them.
func (p *plan) otherSecrets(own []paths.Extra) (list []paths.Extra) {
	seen := map[string]bool{}
	for _, extra := range own {
		seen[extra.Path] = extra.State == paths.Hidden
	}
	for written, whose := range prof.SecretFiles(p.manifest) {
		if file, err := p.expandHome(written); err == nil && !seen[file] && !isDescriptorPath(file) {
			seen[file], list = true, append(list, paths.Extra{Path: file, State: paths.Hidden, About: "the source of " + whose + " (profile sealed)"})
		}
	}
	return list
}

// checkView refuses what would fail inside the view, or lead out of it.
func (p *plan) checkView() error {
	view := p.files.view
	if view == nil {
		return nil
	}
	dir := p.View.Step(p.View.Len() - 2).Path
	if e := view.StateOf(dir); e.State == paths.Hidden && e.Path != paths.Real(dir) && !showsBelow(view, paths.Real(dir)) {
		return fault.New("work in another folder, or add --writable "+dir, "cannot work in %q, which is hidden by %s", dir, e.Rule)
	}
	if program := p.Path; program != "" && p.missing == nil {
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		if e := view.StateOf(program); e.State == paths.Hidden {
			return fault.New("add --read-only "+filepath.Dir(paths.Real(program)), "cannot run %s, which is hidden by %s", fault.Name(p.Path), e.Rule).WithStatus(fault.NotRunnable)
		}
	}
	for _, fd := range p.sharedDescriptors() {
		var info unix.Stat_t
		if unix.Fstat(fd, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR {
			return fault.New(howToWithhold(fd), "descriptor %d is a folder, through which the child could reach every hidden path", fd)
		}
	}
	for _, warning := range view.Warnings() {
		p.warn(warning.Hint, "%s", warning.Message)
	}
	p.warnOfView()
	return p.checkNamespaces()
}

// sharedDescriptors lists those of this process that the child has too.
func (p *plan) sharedDescriptors() []int {
	if p.purpose == toExec {
		return append([]int{0, 1, 2}, p.KeepFD...)
	}
	return p.KeepFD
}

// howToWithhold is the hint for a descriptor that the child must not get. keep_fd has no say over the standard streams.
func howToWithhold(fd int) string {
	if fd > 2 {
		return "close it, or take it out of keep_fd"
	}
	return "take away the redirect of standard " + [...]string{"input", "output", "error"}[fd] + ", or lead it to another file"
}

func showsBelow(view paths.View, folder string) bool {
	return slices.ContainsFunc(view.Entries(), func(e paths.Entry) bool { return e.Exists && e.State != paths.Hidden && paths.Within(e.Path, folder) })
}

func (p *plan) warnOfView() {
	if _, some := shield.Capable(); some && p.View.NeedsOneThread() {
		p.warn("give hermex CAP_SYS_ADMIN too, as with AmbientCapabilities=, and add --shield required, which keeps it from the child",
			"the child's capabilities count only inside the user namespace in which its paths and the files of its secrets are hidden")
	}
	if p.profile.Name == "sealed" && !p.Sealed {
		p.warn(`add use = ["sealed"] to it, or rename it`, "the manifest's profile sealed takes the place of the built-in one, whose paths are not hidden")
	}
	if !p.Sealed || p.Shield == 0 || shield.ClosesAbstractSockets(p.Shield) {
		return
	}
	// A listening socket has this flag, and an abstract one has an @ before its name.
	sockets, err := os.ReadFile("/proc/net/unix")
	listens := func(line string) bool { return strings.Contains(line, " 00010000 ") && strings.Contains(line, " @") }
	if p.explaining || err != nil || slices.ContainsFunc(strings.Split(string(sockets), "\n"), listens) {
		p.warn("use Linux 6.12 or later", "this kernel cannot close abstract sockets, such as that of X11, so they stay open to the child")
	}
}

// chooseCache returns a folder for the package caches, or "" if there is nowhere to make one.
func (p *plan) chooseCache(home string) string {
	base := getenv(p.environ, "XDG_CACHE_HOME")
	if !filepath.IsAbs(base) {
		if base = filepath.Join(home, ".cache"); unix.Access(home, unix.F_OK) != nil {
			return ""
		}
	}
	cache := filepath.Join(base, "hermex", "sealed")
	for folder := cache; ; folder = filepath.Dir(folder) {
		if err := unix.Access(folder, unix.W_OK); err == nil {
			return cache
		} else if err != unix.ENOENT {
			return ""
		}
	}
}
