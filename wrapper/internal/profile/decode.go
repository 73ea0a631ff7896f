package profile

import (
	"maps"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

var topKeys = []string{"version", "include", "path", "require", "command", "profiles", "services"}

func (m *Manifest) decode(doc map[string]any) error {
	// The version comes first: a newer format's keys are unknown here for a reason.
	if err := checkVersion(doc["version"]); err != nil {
		return err
	}
	top := map[string]any{}
	for _, key := range sortedKeys(doc) {
		var err error
		switch key {
		case "version", "include": // both have been read
		case "path", "require":
			top[key] = doc[key]
		case "command":
			m.Command, err = readCommand(doc[key])
			err = at(key, err)
		case "profiles":
			err = m.decodeProfiles(doc[key])
		case "services":
			m.Services, err = readServices(doc[key])
		default:
			if row(key) >= 0 {
				return fault.New("move it under [profiles.default], or another profile", "%q is a key of a profile, not of the top level", key)
			}
			err = unknownKey(key, topKeys)
		}
		if err != nil {
			return err
		}
	}
	return m.top.decode(top)
}

func checkVersion(value any) error {
	version, ok := value.(int64)
	switch {
	case value == nil:
	case !ok || version < 1:
		return fault.New("write version = 1", "version: must be a whole number from 1 up")
	case version > formatVersion:
		return fault.New("upgrade hermex", "version: this hermex reads manifests up to version %d, not %d", formatVersion, version)
	}
	return nil
}

func (m *Manifest) decodeProfiles(value any) error {
	const header = "start each profile with [profiles.NAME]"
	tables, ok := value.(map[string]any)
	if !ok {
		return at("profiles", wrongType(value, "a table", header))
	}
	m.profiles = make(map[string]*layer, len(tables))
	for _, name := range sortedKeys(tables) {
		if name == "" || !ascii.MadeOf(name, "_-.") {
			return fault.New("use letters, digits, _, - and .", "profiles: %s cannot name a profile", fault.Name(name))
		}
		if isReserved(name) {
			return fault.New(`give yours another name, and build on this one with use = ["`+name+`"]`,
				"profiles.%s: a manifest cannot redefine a built-in profile", name)
		}
		if m.whose != "" && builtinText(name) != nil {
			return fault.New(`give yours another name, and build on this one with use = ["`+name+`"]`,
				"profiles.%s: the %s's manifest cannot redefine a built-in profile", name, m.whose).Because(errRedefines)
		}
		table, ok := tables[name].(map[string]any)
		if !ok {
			return at("profiles."+name, wrongType(tables[name], "a table", header))
		}
		l := &layer{name: name, file: m.File, whose: m.whose}
		if err := l.decode(table); err != nil {
			return err
		}
		m.profiles[name] = l
	}
	return nil
}

// at puts the place of an error in front of its cause.
func at(place string, err error) error {
	if err == nil {
		return nil
	}
	return fault.From(err).At(place)
}

func unknownKey(key string, known []string) error {
	return fault.New(suggest(key, known, "keys"), "unknown key %s", fault.Name(key))
}

// sortedKeys makes the first error of a file the same on every run.
func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
