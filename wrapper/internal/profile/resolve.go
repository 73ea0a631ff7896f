package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// Resolve merges the named profiles in order, then flags. With no names it takes the manifest's
// default profile, or else strict.
//
// flags holds profile keys, each with a value as in a manifest or of the natural Go type.
func (m *Manifest) Resolve(names []string, flags map[string]any) (*Profile, error) {
	name := cmp.Or(strings.Join(names, "+"), "strict")
	if own := m.profiles["default"]; len(names) == 0 && own != nil && own.scope == nil {
		name, names = "default", []string{"default"}
	}
	p, err := m.build(name, &m.top, names, &layer{flags: true}, flags)
	return p, fault.Public(err)
}

// Extend returns a profile of the manifest with more keys applied.
func Extend(m *Manifest, p *Profile, keys map[string]any) (*Profile, error) {
	next, err := m.build(p.Name, p.merged, nil, &layer{flags: true, inCode: true}, keys)
	if err == nil {
		next.names = slices.Concat(p.names, next.names)
	}
	return next, err
}

// build applies profiles, then flags, on top of a base. The flags are read into last.
func (m *Manifest) build(name string, base *layer, names []string, last *layer, flags map[string]any) (*Profile, error) {
	hosts, binds := flags[secretHosts]
	if binds {
		flags = maps.Clone(flags)
		delete(flags, secretHosts)
	}
	if err := last.decode(flags); err != nil {
		return nil, err
	}
	names = slices.Concat(names, last.use)
	layers, err := m.order(names, builtin)
	if err != nil {
		return nil, err
	}
	merged := merge(slices.Concat([]*layer{base}, topsOf(layers), layers, []*layer{last})...)
	if _, decided := merged.values["inherit_path"]; m.Fallback && !decided && slices.ContainsFunc(layers, takesFromCaller) && !slices.ContainsFunc(layers, bringsPath) {
		merged.values["inherit_path"] = true
	}
	if binds {
		if err := merged.bindHosts(hosts); err != nil {
			return nil, at("--"+hostsFlag.Name, err)
		}
	}
	p := merged.profile(name)
	if p.names = names; len(p.Secrets) > 0 || p.Uses("sealed") {
		p.manifest = m
	}
	return p, nil
}

func takesFromCaller(l *layer) bool {
	return l.builtIn && (l.name == "inherit" || l.values["allow"] != nil)
}

// bringsPath reports whether a profile that a search has found chooses its own PATH.
func bringsPath(l *layer) bool {
	return l.scope != nil && (l.values["path"] != nil || l.scope.top.values["path"] != nil)
}

// topsOf returns the top levels of the manifests in which a search has found the layers.
func topsOf(layers []*layer) (tops []*layer) {
	for _, l := range layers {
		if l.scope != nil && !slices.Contains(tops, &l.scope.top) {
			tops = append(tops, &l.scope.top)
		}
	}
	return tops
}

// used returns the profile that a name means in the use list of from, or nil. A manifest's own
// profile wins over a built-in one, except in the built-in profiles and in its own list.
func (m *Manifest) used(from *layer, name string, builtin func(name string) *layer) *layer {
	if from != nil && from.scope != nil {
		m = from.scope
	}
	own := m.profiles[name]
	if own != nil && own != from && (from == nil || !from.builtIn) {
		return own
	}
	return cmp.Or(builtin(name), own)
}

// order lists the layers behind names, each after those that it uses. One that is reached twice
// counts at its last place: that gives what applying it each time would, in linear time.
func (m *Manifest) order(names []string, builtin func(name string) *layer) ([]*layer, error) {
	const visiting, done = 1, 2
	state := map[*layer]int{}
	var reversed []*layer
	var trail []string
	var visit func(from *layer, names []string) error
	visit = func(from *layer, names []string) error {
		for _, name := range slices.Backward(names) {
			l := m.used(from, name, builtin)
			switch {
			case l == nil:
				return blame(from, m.unknownProfile(name, trail))
			case state[l] == done:
				continue
			case state[l] == visiting:
				return blame(from, fault.New("take one of them out of use", "profiles.%s.use: the profiles form a cycle: %s -> %s",
					last(trail), strings.Join(trail[slices.Index(trail, name):], " -> "), name))
			}
			state[l], reversed, trail = visiting, append(reversed, l), append(trail, name)
			if err := visit(l, l.use); err != nil {
				return err
			}
			state[l], trail = done, trail[:len(trail)-1]
		}
		return nil
	}
	err := visit(nil, names)
	slices.Reverse(reversed)
	return reversed, err
}

func (m *Manifest) unknownProfile(name string, trail []string) error {
	hint := suggest(name, append(m.Names(), BuiltIn()...), "profiles")
	if strings.HasPrefix(name, "private:") {
		hint = "for a home of that name, write -p private --home private:NAME"
	} else if strings.Contains(name, ",") {
		hint = "name each profile on its own: -p first -p second"
	}
	err := fault.New(hint, "unknown profile %s", fault.Name(name))
	if len(trail) > 0 {
		return at("profiles."+last(trail)+".use", err)
	}
	return err
}
