package profile

import (
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Service is an entry of [services].
type Service struct {
	Profiles []string
	Optional bool // required = false
}

const serviceExample = `write nginx = "service", or ssh = { profile = "service", required = false }`

func readServices(value any) (map[string]Service, error) {
	table, ok := value.(map[string]any)
	if !ok {
		return nil, at("services", wrongType(value, "a table", "start it with [services]"))
	}
	all := make(map[string]Service, len(table))
	for _, key := range sortedKeys(table) {
		name := strings.TrimSuffix(key, ".service") + ".service"
		if !ascii.MadeOf(name, `_-.:@\`) || strings.ContainsAny(name[:1], ".@") || strings.Count(name, "@") > 1 || len(name) > 200 {
			return nil, fault.New("write its name as systemctl shows it", "services: %s cannot name a service", fault.Name(key))
		}
		if slices.Contains([]string{".timer", ".socket", ".path", ".target", ".mount"}, path.Ext(key)) {
			return nil, fault.New("name the service that it starts", "services: %s is no service", fault.Name(key))
		}
		if _, twice := all[name]; twice {
			return nil, fault.New("keep one of them", "services: %s is there with and without its suffix", fault.Name(key))
		}
		s, err := readService(table[key])
		if err != nil {
			return nil, at("services."+key, err)
		}
		all[name] = s
	}
	return all, nil
}

func readService(value any) (s Service, err error) {
	if table, ok := value.(map[string]any); ok {
		for _, key := range sortedKeys(table) {
			switch {
			case key == "service":
				return s, fault.New("leave the suffix out, or put the whole name in quotes", "TOML takes a dot for the start of a table")
			case row(key) >= 0 && key != "require":
				return s, fault.New("move it into a profile, and name that one here", "%q is a key of a profile", key)
			case key != "profile" && key != "required":
				return s, unknownKey(key, []string{"profile", "required"})
			}
		}
		if required, given := table["required"]; given {
			if s.Optional, ok = required.(bool); !ok {
				return s, at("required", wrongType(required, "true or false", serviceExample))
			}
			s.Optional = !s.Optional
		}
		value = table["profile"]
	}
	if name, ok := value.(string); ok {
		value = []any{name}
	}
	if s.Profiles, err = readList(value, nil); err != nil || len(s.Profiles) == 0 || slices.Contains(s.Profiles, "") {
		return s, fault.New(serviceExample, "it names no profile")
	}
	return s, nil
}

// checkServices takes the services of one of the manifest's files.
func (m *Manifest) checkServices(services map[string]Service) error {
	for _, name := range sortedKeys(services) {
		for _, profile := range services[name].Profiles {
			if m.used(nil, profile, unreadBuiltin) == nil {
				err := fault.From(m.unknownProfile(profile, nil))
				err.Hint += " (a service takes none from hermex.toml or the user's manifest, unless -m or include names that file)"
				return err.At("services." + strings.TrimSuffix(name, ".service"))
			}
		}
	}
	return nil
}
