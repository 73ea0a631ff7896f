package plan

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
)

// meetAgent is for the first launch of a whole agent, whose user has to learn why it does not know them.
func (f *files) meetAgent(p *profile.Profile, env []string) {
	if _, err := os.Lstat(f.private.Home); err == nil || f.private.Home == "" {
		return
	}
	agent := profile.AgentOf(p)
	if agent.Name == "" {
		return
	}
	if len(agent.Setting) > 0 {
		f.private.File, f.private.Text = agent.Setting[0], strings.Join(agent.Setting[1:], " ")+"\n"
	}
	f.welcome = "hermex: " + agent.Name + " gets a home of its own, in " + f.private.Home + "\nhermex: it has none of your logins and settings, not even a gateway's address, and keeps those that you give it there\n"
	var flags string
	for _, path := range agent.Instructions {
		file, _ := environ.ExpandHome(env, path) // no file has an empty name
		if slices.ContainsFunc(profile.PathRules(p), func(r paths.Rule) bool { return !r.BuiltIn && (r.Pattern == path || r.Pattern == file) }) {
			return
		}
		if _, err := os.Stat(file); err == nil {
			flags += " --read-only " + path
		}
		entries, _ := os.ReadDir(file) // a file has none
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Type() == os.ModeSymlink }) {
			flags += " --read-only '" + path + "/*'" // that shows where they lead
		}
	}
	f.welcome += "hermex: to show it your instructions or skills, add" + cmp.Or(flags, " --read-only "+agent.Instructions[0]) + "\n"
}
