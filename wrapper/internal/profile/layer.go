package profile

import (
	"cmp"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// A layer is one profile as it was written, the flags of one launch, or several layers merged.
type layer struct {
	name    string // empty for the flags and for the top level
	builtIn bool
	flags   bool
	inCode  bool // the flags are the keys of Wrapper.With, and errors spell them so
	use     []string
	values  map[string]any // by key, as its field reads it; "use" has the built-in profiles that are part of the layer

	file  string    // which defines it
	whose string    // as for its Manifest
	scope *Manifest // where the names in use are looked up, if that is not the manifest in force
}

const flagSource = "flag"

// source names the layer in explanations.
func (l *layer) source() string {
	if l.flags {
		return flagSource
	}
	if l.whose != "" {
		return "profile " + l.name + " of the " + l.whose
	}
	return "profile " + l.name
}

// locate names a key as its author wrote it.
func (l *layer) locate(key string) string {
	switch {
	case l.flags && !l.inCode:
		return "--" + table[row(key)].flagName()
	case l.name == "":
		return key
	}
	return "profiles." + l.name + "." + key
}

func (l *layer) decode(written map[string]any) error {
	l.values = make(map[string]any, len(written))
	for _, name := range sortedKeys(written) {
		i, value := row(name), written[name]
		switch {
		case i < 0 && l.flags:
			return unknownKey(name, KeyNames())
		case i < 0 && slices.Contains(topKeys, name) && name != "command":
			return fault.New("move it above the first [profiles.NAME] line", "%s: this key belongs at the top level", l.locate(name))
		case i < 0:
			return at("profiles."+l.name, unknownKey(name, KeyNames()))
		case l.flags:
			value = fromGo(value, 0)
		}
		value, err := table[i].field.decode(value)
		if err != nil {
			return at(l.locate(name), err)
		}
		l.values[name] = l.sign(value)
	}
	l.use, _ = l.values["use"].([]string)
	if delete(l.values, "use"); l.builtIn {
		l.values["use"] = []string{l.name}
	}
	return cmp.Or(l.joinPaths(), l.exclude())
}

// sign records in each rule and value where it was written.
func (l *layer) sign(value any) any {
	switch v := value.(type) {
	case []policy.Rule:
		source := l.source()
		for i := range v {
			v[i].Source, v[i].BuiltIn = source, l.builtIn
		}
	case values:
		for name, old := range v {
			v[name] = policy.Value{Text: old.Text, Source: l.source()}
		}
	}
	return value
}

// exclude switches off the keys that the layer's own replace.
func (l *layer) exclude() error {
	for i := range table {
		k := &table[i]
		if k.excludes == "" {
			continue
		}
		own, has := l.values[k.name].(string)
		other, _ := l.values[k.excludes].(string)
		if own != "" && other != "" {
			return fault.New("keep one of them", "%s and %s both claim standard input", l.locate(k.name), l.locate(k.excludes))
		}
		if has {
			l.values[k.excludes] = other
		}
	}
	return nil
}

// merge makes one layer of several. Each key's field says how: lists add up, tables merge, and the last scalar wins.
func merge(layers ...*layer) *layer {
	found := map[string][]any{}
	for _, l := range layers {
		for name, value := range l.values {
			found[name] = append(found[name], value)
		}
	}
	merged := &layer{values: make(map[string]any, len(found))}
	for name, list := range found {
		merged.values[name] = table[row(name)].field.combine(list)
	}
	return merged
}

// profile fills a Profile from a merged layer.
func (l *layer) profile(name string) *Profile {
	p := &Profile{merged: l}
	for key, value := range l.values {
		table[row(key)].field.store(p, value)
	}
	p.Name = name
	// No key says this, so that no manifest can switch the guards off without naming inherit.
	p.Everything = slices.Contains(p.builtIns, "inherit")
	if len(p.Need) > 0 {
		p.Allow = slices.Concat(p.Allow, p.Need)
	}
	if p.Context != nil {
		context := *p.Context
		context.Prefix = cmp.Or(context.Prefix, "HERMEX")
		p.Context = &context
	}
	return p
}
