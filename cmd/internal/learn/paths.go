package learn

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// pathGrants offers the paths in one state under a key. The deepest come first, so that they are preferred.
// A path without a hint cannot be changed, and no secret's source is offered.
func pathGrants(rules []wrapper.PathRule, state, key string) (grants []grant) {
	for _, p := range slices.Backward(rules) {
		if p.State == state && p.Exists && p.Hint != "" && !p.Secret {
			grants = append(grants, grant{key, withTilde(p.Path)})
		} else if p.Own && state == "hidden" && p.Path == home() { // no rule can show it whole
			grants = append(grants, entries(grant{key, "~"}, rules)...)
		}
	}
	return grants
}

// choosePaths lists the paths that the command may get at first, and the hidden ones.
func (s *Search) choosePaths(rules []wrapper.PathRule) (offered, hidden []grant) {
	offered, hidden = pathGrants(rules, "read-only", "writable"), pathGrants(rules, "hidden", "read_only")
	if len(offered) > 0 {
		s.say("warning: some runs let the command write to these read-only paths: %s", names(offered))
	}
	if s.Unhide && len(hidden) > 0 {
		s.say("warning: --unhide shows these paths to the command: %s", names(hidden))
		offered = append(offered, hidden...)
	}
	return offered, hidden
}

func (s *Search) warnOfWritable(needed []grant, rules []wrapper.PathRule) {
	for _, p := range rules {
		if p.BuiltIn && slices.Contains(needed, grant{"writable", withTilde(p.Path)}) {
			s.say("warning: what a command leaves in %s may run later, outside hermex and with your keys", withTilde(p.Path))
		}
	}
}

func home() string {
	home, _ := filepath.EvalSymlinks(os.Getenv("HOME")) // without one, no path is below it
	return home
}

func withTilde(path string) string {
	if home := home(); filepath.IsAbs(home) && home != "/" && cli.Within(home, path) {
		return "~" + path[len(home):]
	}
	return path
}

// shared are the folders in which many programs each have their own.
var shared = []string{"~", "~/.cache", "~/.config", "~/.local", "~/.local/share", "~/.local/state", "/etc", "/opt", "/usr", "/usr/local"}

// narrow replaces a shared folder with those of its entries that the command needs, and a hidden
// one that it only reads likewise. A folder that the command makes for itself is among them, since it has worked once.
func narrow(needed []grant, rules []wrapper.PathRule, works func([]grant) bool) []grant {
	var hiddenFolders []grant
	for _, g := range needed {
		if g.key == "read_only" {
			hiddenFolders = append(hiddenFolders, g)
		}
	}
	for i := 0; i < len(needed); i++ {
		g := needed[i]
		if !slices.Contains(hiddenFolders, g) && (g.key != "writable" || !slices.Contains(shared, g.value)) {
			continue
		}
		parts, others := entries(g, rules), slices.Delete(slices.Clone(needed), i, i+1)
		with := func(parts []grant) bool { return works(slices.Concat(others, parts)) }
		if len(parts) > 0 && with(parts) {
			needed, i = slices.Insert(others, i, minimize(parts, with)...), i-1
		}
	}
	return needed
}

// entries leaves out links, which may lead anywhere, and what has a rule of its own.
func entries(g grant, rules []wrapper.PathRule) (parts []grant) {
	folder := g.value
	if rest, found := strings.CutPrefix(folder, "~"); found {
		folder = home() + rest
	}
	list, _ := os.ReadDir(folder) // a file has none
	for _, entry := range list {
		path := filepath.Join(folder, entry.Name())
		ruled := slices.ContainsFunc(rules, func(p wrapper.PathRule) bool { return p.Path == path })
		if !ruled && entry.Type() != os.ModeSymlink && !strings.ContainsAny(entry.Name(), "*$") {
			parts = append(parts, grant{g.key, g.value + "/" + entry.Name()})
		}
	}
	return parts
}
