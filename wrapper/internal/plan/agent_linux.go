package plan

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/environ"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
)

func chooseRecord(in Input) (place record.Place, err error) {
	file, inState := profile.Record(in.Profile)
	if !inState || !in.Way.Here {
		if in.Way.Here {
			place.Path, err = environ.ExpandHome(in.Environ, file)
		}
		return place, err
	}
	if homes := homes(in.Environ); len(homes) > 0 {
		place = record.Place{Path: ownFolder(in.Environ, homes, "XDG_STATE_HOME", ".local/state", "hermex/records"), Daily: true}
	}
	if place.Path == "" {
		err = fault.New("name a file in record, or set XDG_STATE_HOME to a folder that you can write to", "there is nowhere to keep the record")
	}
	return place, err
}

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
	f.welcome = "hermex: " + agent.Name + " gets a home of its own, in " + f.private.Home + "\nhermex: it has none of your logins and settings, and keeps those that you give it there\n"
	var flags string
	for _, path := range agent.Instructions {
		file, _ := environ.ExpandHome(env, path) // no file has an empty name
		if slices.ContainsFunc(profile.PathRules(p), func(r paths.Rule) bool { return !r.BuiltIn && (r.Pattern == path || r.Pattern == file) }) {
			return
		}
		if _, err := os.Stat(file); err == nil {
			flags += " --read-only " + path
		}
	}
	f.welcome += "hermex: to show it your instructions or skills, add" + cmp.Or(flags, " --read-only "+agent.Instructions[0]) + "\n"
}
