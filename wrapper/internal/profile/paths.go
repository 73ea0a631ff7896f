package profile

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// allPaths is where a layer keeps the rules of hide, read_only and writable. They share one list,
// because the order of the profiles counts across the three keys.
const allPaths = "hide"

// pathRules is the field of one of those keys.
type pathRules paths.State

func (f pathRules) decode(written any) (any, error) {
	patterns, err := readList(written, nil)
	list := make([]paths.Rule, len(patterns))
	for i, pattern := range patterns {
		list[i] = paths.Rule{Pattern: pattern, State: paths.State(f)}
	}
	return list, err
}

func (pathRules) combine(list []any) any      { return concat(each[[]paths.Rule](list)) }
func (pathRules) store(p *Profile, value any) { p.paths = value.([]paths.Rule) }

func (f pathRules) encode(p *Profile) any {
	var patterns []string
	for _, rule := range p.paths {
		if rule.State == paths.State(f) {
			patterns = append(patterns, rule.Pattern)
		}
	}
	return writeList(unique(patterns))
}

func readWatched(value any) ([]policy.Rule, error) { return readRules(value, paths.Check) }

// WatchRules returns those of watch.
func WatchRules(p *Profile) (list []paths.Rule) {
	for _, rule := range p.watch {
		list = append(list, paths.Rule{Pattern: rule.Pattern, Source: rule.Source, BuiltIn: rule.BuiltIn})
	}
	return list
}

// joinPaths checks the rules of the three keys, signs them and puts them in one list.
func (l *layer) joinPaths() error {
	var all []paths.Rule
	for _, state := range []paths.State{paths.Writable, paths.ReadOnly, paths.Hidden} {
		list, _ := l.values[state.Key()].([]paths.Rule)
		delete(l.values, state.Key())
		if len(list) == 0 {
			continue
		}
		source := l.source()
		for _, rule := range list {
			if !l.builtIn {
				if err := paths.Check(rule.Pattern); err != nil {
					return at(l.locate(state.Key()), err)
				}
			}
			rule.Source, rule.BuiltIn, rule.Private = source, l.builtIn, l.builtIn && l.name == "private"
			all = append(all, rule)
		}
	}
	if len(all) > 0 {
		l.values[allPaths] = all
	}
	return nil
}

// withOthersSecrets adds rules for what sealed hides of the manifest's other profiles, which one that stands alone lacks.
func (p *Profile) withOthersSecrets() []paths.Rule {
	if !p.Uses("sealed") || p.manifest == nil {
		return p.paths
	}
	var hidden []paths.Rule
	for file := range SecretFiles(p.manifest) {
		rule := paths.Rule{Pattern: file, State: paths.Hidden, Source: "other secrets"}
		if !slices.Contains(hidden, rule) && paths.Check(file) == nil && !paths.IsDescriptor(file) && !p.reads(file) {
			hidden = append(hidden, rule)
		}
	}
	after := len(p.paths)
	for after > 0 && !p.paths[after-1].BuiltIn {
		after--
	}
	return slices.Concat(p.paths[:after], hidden, p.paths[after:])
}

func (p *Profile) reads(file string) bool {
	return file == p.StdinFile || slices.ContainsFunc(slices.Collect(maps.Values(p.Secrets)), func(s Source) bool { return s.File == file || s.EnvFile == file })
}

// storePaths keeps the order of the profiles in a manifest that stands alone. The last profile's
// rules stay in own, and each earlier one's become a profile that own uses.
func storePaths(own *Profile, ownName string, profiles map[string]any) {
	var groups [][]paths.Rule
	for i, rule := range own.paths {
		if i == 0 || rule.Source != own.paths[i-1].Source || rule.BuiltIn != own.paths[i-1].BuiltIn {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], rule)
	}
	own.paths = nil
	for i, group := range groups {
		switch {
		case group[0].BuiltIn:
		case i == len(groups)-1:
			own.paths = group
		default:
			name, keys := ownName+"-paths-"+strconv.Itoa(i+1), (&Profile{paths: group}).keys()
			delete(keys, "locale")
			place := len(own.builtIns)
			if slices.ContainsFunc(groups[i:], func(later []paths.Rule) bool { return later[0].BuiltIn }) {
				place = slices.Index(own.builtIns, "sealed")
			}
			own.builtIns, profiles[name] = slices.Insert(slices.Clone(own.builtIns), place, name), keys
		}
	}
}
