package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A Profile is one or more profiles and the flags of a launch, merged.
type Profile struct {
	policy.Profile
	Process
	Require  []string // programs that `hermex check` looks for
	Commands []string // the only programs that may start; empty allows any

	builtIns []string // those applied, in order
}

// Resolve merges the named profiles in order, then flags. With no names it takes the manifest's
// default profile, or else strict.
//
// flags holds profile keys. A value is a string, bool, int64, []string or map[string]string.
func (m *Manifest) Resolve(names []string, flags map[string]any) (*Profile, error) {
	last := &layer{flags: true}
	if err := last.decode(flags); err != nil {
		return nil, err
	}
	p := &Profile{}
	p.Name = cmp.Or(strings.Join(names, "+"), "strict")
	if len(names) == 0 && m.profiles["default"] != nil {
		p.Name, names = "default", []string{"default"}
	}
	layers, err := m.order(slices.Concat(names, last.list("use")), builtin)
	if err != nil {
		return nil, err
	}
	layers = slices.Concat([]*layer{&m.top}, layers, []*layer{last})
	for _, l := range layers {
		p.apply(l)
	}
	for _, l := range slices.Backward(layers) {
		p.Path = append(p.Path, l.list("path")...)
	}
	p.Path, p.Require, p.Commands = unique(p.Path), unique(p.Require), unique(p.Commands)
	slices.Sort(p.KeepFD)
	slices.Sort(p.IgnoreSignal)
	p.KeepFD, p.IgnoreSignal = slices.Compact(p.KeepFD), slices.Compact(p.IgnoreSignal)
	return p, nil
}

// order lists the layers behind names, each after those that it uses. One that is reached twice
// counts at its last place: that gives what applying it each time would, in linear time.
func (m *Manifest) order(names []string, builtin func(name string) *layer) ([]*layer, error) {
	const visiting, done = 1, 2
	state := map[string]int{}
	var reversed []*layer
	var trail []string
	var visit func(names []string) error
	visit = func(names []string) error {
		for _, name := range slices.Backward(names) {
			switch state[name] {
			case done:
				continue
			case visiting:
				return fault.New("take one of them out of use", "profiles.%s.use: the profiles form a cycle: %s -> %s",
					trail[len(trail)-1], strings.Join(trail[slices.Index(trail, name):], " -> "), name)
			}
			l := m.profiles[name]
			if l == nil {
				l = builtin(name)
			}
			if l == nil {
				return m.unknownProfile(name, trail)
			}
			state[name], reversed, trail = visiting, append(reversed, l), append(trail, name)
			if err := visit(l.list("use")); err != nil {
				return err
			}
			state[name], trail = done, trail[:len(trail)-1]
		}
		return nil
	}
	err := visit(names)
	slices.Reverse(reversed)
	return reversed, err
}

func (m *Manifest) unknownProfile(name string, trail []string) error {
	hint := suggest(name, append(m.Names(), BuiltIn()...), "profiles")
	if strings.Contains(name, ",") {
		hint = "name each profile on its own: -p first -p second"
	}
	err := fault.New(hint, "unknown profile %s", fault.Name(name))
	if len(trail) > 0 {
		return at("profiles."+trail[len(trail)-1]+".use", err)
	}
	return err
}

// apply merges a layer: lists add up, tables merge, and the last scalar wins.
func (p *Profile) apply(l *layer) {
	if l.builtIn {
		p.builtIns = append(p.builtIns, l.name)
		// No key says this, so that no manifest can switch the guards off without naming inherit.
		p.Everything = p.Everything || l.name == "inherit"
	}
	p.Require = append(p.Require, l.list("require")...)
	p.Commands = append(p.Commands, l.list("commands")...)
	p.Allow = appendRules(p.Allow, l, "allow")
	p.Deny = appendRules(p.Deny, l, "deny")
	p.Settable = appendRules(p.Settable, l, "settable")
	take(&p.Locale, l, "locale")
	take(&p.IgnoreCase, l, "ignore_case")

	set, _ := l.values["set"].(map[string]string)
	if p.Set == nil && len(set) > 0 {
		p.Set = map[string]policy.Value{}
	}
	for name, text := range set {
		p.Set[name] = policy.Value{Text: text, Source: l.source()}
	}
	if context, ok := l.values["context"].(map[string]string); ok {
		old := cmp.Or(p.Context, &policy.Context{Prefix: "HERMEX"})
		p.Context = &policy.Context{
			Prefix:      cmp.Or(context["prefix"], old.Prefix),
			Home:        cmp.Or(context["home"], old.Home),
			Config:      cmp.Or(context["config"], old.Config),
			Workspace:   cmp.Or(context["workspace"], old.Workspace),
			ServiceName: cmp.Or(context["service_name"], old.ServiceName),
		}
	}
	p.applyProcess(l)
}

func (p *Process) applyProcess(l *layer) {
	take(&p.Dir, l, "dir")
	take(&p.Timeout, l, "timeout")
	take(&p.KillAfter, l, "kill_after")
	take(&p.Inhibit, l, "inhibit")
	take(&p.Home, l, "home")
	take(&p.Shield, l, "shield")
	take(&p.Runner, l, "runner")
	fds, _ := l.values["keep_fd"].([]int)
	p.KeepFD = append(p.KeepFD, fds...)
	p.IgnoreSignal = append(p.IgnoreSignal, l.list("ignore_signal")...)
	limit, _ := l.values["limit"].(Limit)
	p.Limit = Limit{cmp.Or(limit.Memory, p.Limit.Memory), cmp.Or(limit.Tasks, p.Limit.Tasks), cmp.Or(limit.CPU, p.Limit.CPU)}

	// The child has one standard input, so the two keys are one scalar.
	file, hasFile := l.values["stdin_file"].(string)
	credential, hasCredential := l.values["stdin_credential"].(string)
	if hasFile || hasCredential {
		p.StdinFile, p.StdinCredential = file, credential
	}
}

func take[T any](field *T, l *layer, key string) {
	if value, ok := l.values[key].(T); ok {
		*field = value
	}
}

func appendRules(rules []policy.Rule, l *layer, key string) []policy.Rule {
	if patterns := l.list(key); len(patterns) > 0 {
		source := l.source()
		for _, pattern := range patterns {
			rules = append(rules, policy.Rule{Pattern: pattern, Source: source, BuiltIn: l.builtIn})
		}
	}
	return rules
}

// unique keeps the first of each entry.
func unique(list []string) []string {
	if len(list) < 2 {
		return list
	}
	seen := make(map[string]bool, len(list))
	return slices.DeleteFunc(list, func(entry string) bool {
		again := seen[entry]
		seen[entry] = true
		return again
	})
}
