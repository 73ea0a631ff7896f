package paths

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/gitconfig"
)

//go:embed guard.sh
var guardScript string

var (
	hooks = []string{
		"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit",
		"pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-receive", "update", "post-receive", "post-update", "pre-auto-gc",
		"post-rewrite", "sendemail-validate", "p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit",
	}
	// eagerHooks run very often, or change what git does by being there. So they are forwarded only if they exist.
	eagerHooks = []string{"reference-transaction", "post-index-change", "push-to-checkout", "proc-receive"}
)

// guard returns the files that make guard.sh the hooks of the child's git. They go into its copy
// of info, and the child's copy of the configuration includes them. That needs a configuration which is read-only anyway.
func guard(s *stateMap, code *gitCode, info string, trees []*workTree) (files []mounts.Step) {
	if !slices.ContainsFunc(trees, func(t *workTree) bool { return t.obstacle != "" }) {
		return nil
	}
	common, folder, include := trees[0].common, info+"/hermex", info+"/hermex/config"
	configs := []string{join(common, "config")}
	for _, t := range trees {
		configs = append(configs, join(t.folder, "config.worktree"))
	}
	for i, file := range configs {
		n := s.nodes[s.resolve(file).real]
		if text := s.readSettings(file); n != nil && n.State == ReadOnly && text != "" {
			n.text = cmp.Or(n.text, text) + "\n\n" + gitconfig.File{{Key: "include.path", Value: include}}.String()
		} else if i == 0 {
			return nil
		}
	}
	word := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	script := []string{"#!/bin/sh", "own_folder=" + word(folder), "usual_folder=" + word(common+"/hooks"), "forwarded=" + word(strings.Join(code.eager, " ")), "is_protected() { case $1 in"}
	for _, n := range slices.Backward(s.sortedNodes()) { // the most specific first
		if n.changes() && !Within(n.real, common) && slices.ContainsFunc(trees, func(t *workTree) bool { return Within(n.real, t.top) || Within(t.top, n.real) }) {
			answer := "false"
			if obstacle := s.obstacleAt(n.real); obstacle != nil {
				if answer = "by=" + word(trees[0].freeing(obstacle)); obstacle.fixed {
					answer = "by=" // no flag frees it
				}
			}
			script = append(script, word(join(n.real, ""))+"*) "+answer+" ;;")
		}
	}
	config, attributes := gitconfig.File{{Key: "core.hooksPath", Value: folder}, {Key: "core.logAllRefUpdates", Value: "true"}}, filterAttributes(s, code, trees)
	if attributes != "" {
		command := "exec " + strings.ReplaceAll(word(folder+"/clean"), "%", "%%") + " %f"
		config = append(config, gitconfig.File{{Key: attributesKey, Value: folder + "/attributes"}, {Key: "filter.hermex.clean", Value: command}}...)
	}
	files = []mounts.Step{
		{Op: mounts.Folder, Path: folder},
		{Op: mounts.File, Path: include, Text: config.String()},
		{Op: mounts.File, Path: folder + "/attributes", Text: attributes},
		{Op: mounts.File, Path: folder + "/" + eagerHooks[0], Text: strings.Join(append(script, "*) false ;; esac }", guardScript), "\n")},
	}
	for _, name := range slices.Concat(hooks, eagerHooks[1:], []string{"clean"}) {
		if !slices.Contains(eagerHooks, name) || slices.Contains(code.eager, name) {
			files = append(files, mounts.Step{Op: mounts.Link, Path: folder + "/" + name, Text: eagerHooks[0]})
		}
	}
	return files
}

const attributesKey = "core.attributesfile"

// filterAttributes has git pass what is read-only through guard.sh, which is the one way to be called by git apply. The lines go
// in front of the user's global attributes, whose rank is the lowest, so that a filter such as git-crypt stays in force.
func filterAttributes(s *stateMap, code *gitCode, trees []*workTree) string {
	own, named := code.attributes[trees[0].folder]
	if !named && len(s.homes) > 0 {
		own = join(s.configHome(), "git/attributes")
	}
	if own == "" {
		return ""
	}
	var lines []string
	for _, t := range trees {
		if t.obstacle == t.top && s.Workspace != t.top {
			lines = append(lines, "* filter=hermex", pattern(relative(s.Workspace, t.top))+"/** !filter")
		}
	}
	for _, t := range trees {
		for _, name := range slices.Sorted(maps.Keys(t.protected)) {
			if n := t.protected[name]; n.isFolder() && len(name) < longestPattern {
				lines = append(lines, pattern(name)+"/** filter=hermex")
			} else if n.State == ReadOnly && len(name) < longestPattern {
				lines = append(lines, pattern(name)+" filter=hermex")
			}
		}
	}
	if file := s.resolve(own).real; s.stateAt(file) != Hidden || s.Private && s.isVeiled(file) {
		lines = append(lines, s.readSettings(file))
	}
	return strings.Join(lines, "\n")
}
