package paths

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/gitconfig"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// This file gives a child under private the settings without which its tools would give other results, and none of their keys.

// toolSettings name mirrors, private indexes and versions.
var toolSettings = []string{
	".config/nix/nix.conf", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml", ".config/go/env", ".cargo/config.toml", ".config/mise/config.toml",
}

func supplySettings(s *stateMap) {
	for _, name := range toolSettings {
		file := s.resolve(join(s.homes[0], name))
		if n := s.nodeAt(file.real); file.kind == unix.S_IFREG && n != nil && n.BuiltIn && !slices.ContainsFunc(file.links, s.mayRename) {
			supply(s, name, onlySettings(withoutKeys(s.readSettings(file.real))))
		}
	}
	g := gitCopier{s: s, ignore: join(s.configHome(), "git/ignore"), attributes: join(s.configHome(), "git/attributes")}
	var entries gitconfig.File
	for _, file := range []string{join(s.configHome(), "git/config"), join(s.homes[0], ".gitconfig")} {
		entries = append(entries, g.copy(file)...)
	}
	supply(s, ".config/git/config", entries.String())
	supply(s, ".config/git/ignore", g.read(g.ignore))
	supply(s, ".config/git/attributes", g.read(g.attributes))
}

// onlySettings leaves out the sections that hold variables, and a file that has no setting at all.
func onlySettings(text string) (kept string) {
	skipping := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "[") {
			skipping = strings.HasPrefix(line, "[env") || strings.HasPrefix(line, "[vars") || strings.HasPrefix(line, "[tasks")
		}
		if !skipping {
			kept += line
		}
	}
	if !strings.Contains(kept, "=") {
		return ""
	}
	return kept
}

// supply puts a read-only file into the private home, unless a rule shows the real one or a link on the way to it.
func supply(s *stateMap, name, text string) {
	file := join(s.homes[0], name)
	if n := s.nodeAt(file); text == "" || n == nil || n.State != Hidden || !n.BuiltIn || slices.ContainsFunc(s.matches, func(m match) bool {
		return slices.ContainsFunc(s.shownLinks(m), func(link string) bool { return Within(file, link) })
	}) {
		return
	}
	for above := parent(file); above != s.homes[0]; above = parent(above) {
		if n := s.nodes[above]; n != nil && n.changes() {
			return
		}
	}
	r := &rule{Rule: Rule{Pattern: file, State: Hidden, BuiltIn: true}, about: "the child has a copy without keys", fixed: true}
	s.set(match{rule: r, named: file, target: target{real: file, kind: unix.S_IFREG}}).text = text
}

// A gitCopier goes through the user's global configuration.
type gitCopier struct {
	s                  *stateMap
	ignore, attributes string
	files              int
}

// read follows no link that a child could have made, and leaves alone what a rule hides by name.
func (g *gitCopier) read(file string) string {
	t := g.s.resolve(file)
	if g.s.stateAt(t.real) == Hidden && !g.s.isVeiled(t.real) || slices.ContainsFunc(t.links, g.s.mayRename) {
		return ""
	}
	return g.s.readSettings(file)
}

// copy returns what the child may have of a file. A conditional include gets a copy of its own, so that git still decides on it.
func (g *gitCopier) copy(file string) (kept gitconfig.File) {
	const mostFiles = 64
	if g.files++; g.files > mostFiles {
		return nil
	}
	entries, _ := gitconfig.Parse([]byte(g.read(file))) // git itself would stop at a damaged one
	for _, e := range entries {
		named := g.s.place(parent(file), e.Value)
		switch {
		case e.Key == "include.path":
			kept = append(kept, g.copy(named)...)
		case strings.HasPrefix(e.Key, "includeif.") && strings.HasSuffix(e.Key, ".path") && !holdsGitKey(e):
			e.Key, e.Value = strings.Replace(e.Key, ":./", ":"+parent(file)+"/", 1), fmt.Sprint("included-", g.files)
			supply(g.s, ".config/git/"+e.Value, g.copy(named).String())
			kept = append(kept, e)
		case e.Key == "core.excludesfile":
			g.ignore = named
		case e.Key == attributesKey:
			g.attributes = named
		case isHarmless(e.Key) && !holdsGitKey(e):
			kept = append(kept, e)
		}
	}
	return kept
}

// harmless lists the sections and keys that say who the user is, or how git behaves.
var harmless = []string{
	"user.name", "user.email", "user.useconfigonly", "author", "committer", "alias", "init.defaultbranch", "core.autocrlf", "core.eol",
	"core.safecrlf", "core.whitespace", "core.editor", "core.pager", "core.quotepath", "core.commentchar", "core.hookspath", "apply", "blame",
	"branch", "checkout", "color", "column", "diff", "fetch", "filter", "grep", "log", "merge", "pretty", "pull", "push.default",
	"push.autosetupremote", "push.followtags", "rebase", "rerere", "safe", "stash", "status", "submodule.recurse", "tag.sort",
}

func isHarmless(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	return slices.Contains(harmless, section) || slices.Contains(harmless, key)
}

func holdsGitKey(e gitconfig.Entry) bool {
	name := e.Key[strings.LastIndexByte(e.Key, '.')+1:]
	if strings.HasPrefix(e.Key, "alias.") {
		name = "alias"
	}
	return strings.HasPrefix(e.Key, "credential.") || slices.Contains([]string{"extraheader", "smtppass", "pass", "cookiefile"}, name) ||
		withoutLogins(e.Key) != e.Key || withoutLogins(e.Value) != e.Value || strings.Contains(strings.ToLower(e.Value), "authorization:") ||
		policy.LooksSecret(cmp.Or(name, "x"), e.Value)
}

// cleanConfigs takes the keys out of the child's view of the system's configuration, and of each repository's.
func cleanConfigs(s *stateMap, files []string) {
	for _, file := range files {
		n := s.nodeAt(file)
		if n == nil || n.State != ReadOnly || !n.BuiltIn || n.text != "" {
			continue
		}
		entries, _ := gitconfig.Parse([]byte(s.readSettings(file))) // git cannot use a damaged one
		if !slices.ContainsFunc(entries, holdsGitKey) {
			continue
		}
		for i, e := range entries {
			entries[i].Value = withoutLogins(e.Value)
		}
		if n.real != file {
			n = s.set(match{rule: n.rule, named: file, target: s.resolve(file)})
		}
		n.text = "# hermex has taken the keys out of this file.\n" + slices.DeleteFunc(entries, holdsGitKey).String()
	}
}

// withoutLogins takes the user and the password out of each address. ssh's user is no key.
func withoutLogins(text string) string {
	parts := strings.Split(text, "://")
	for i := 1; i < len(parts); i++ {
		address := parts[i][:strings.IndexAny(parts[i]+" ", "/ \"\n")]
		if !strings.HasSuffix(parts[i-1], "ssh") || strings.Contains(address[:max(strings.LastIndexByte(address, '@'), 0)], ":") {
			parts[i] = parts[i][strings.LastIndexByte(address, '@')+1:]
		}
	}
	return strings.Join(parts, "://")
}
