package profile

import (
	"embed"
	"slices"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

//go:embed builtin/*.toml
var builtinFiles embed.FS

// builtinLayers caches each built-in profile on first use, so a launch parses only those it applies.
var builtinLayers sync.Map

// BuiltIn lists the built-in profiles, sorted.
func BuiltIn() []string {
	files, _ := builtinFiles.ReadDir("builtin") // embedded, so it is there
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = strings.TrimSuffix(f.Name(), ".toml")
	}
	slices.Sort(names)
	return names
}

// Summary says in a line what a built-in profile is for. It is empty for any other name.
func Summary(name string) string {
	first, _, _ := strings.Cut(string(builtinText(name)), "\n")
	return strings.TrimSpace(strings.TrimPrefix(first, "#"))
}

// An Agent is what the comments of a whole agent's built-in profile say of it.
type Agent struct {
	Name         string
	Instructions []string // where it keeps the user's, and their skills
	Unasked      []string // patterns for the hosts that it asks for by itself, and works without
	Setting      []string // a file of a new home, and the words of its one line
}

// AgentOf returns the one whose profile is part of p, or the zero value.
func AgentOf(p *Profile) Agent {
	for _, name := range slices.Backward(p.builtIns) {
		if agent := agentNamed(name); agent.Name != "" {
			return agent
		}
	}
	return Agent{}
}

// VendorOf returns the first host that the agent's own profile gives a key, or "" for another secret.
func (a Agent) VendorOf(key string) string {
	if secrets, _ := builtin(a.Name).values["secrets"].(sources); len(secrets[key].Hosts) > 0 {
		return secrets[key].Hosts[0]
	}
	return ""
}

func agentNamed(name string) Agent {
	text := string(builtinText(name))
	noted := func(label string) []string {
		_, rest, _ := strings.Cut(text, "\n# "+label+": ")
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Fields(line)
	}
	if instructions := noted("Instructions"); len(instructions) > 0 {
		return Agent{name, instructions, noted("Unasked"), noted("Setting")}
	}
	return Agent{}
}

// AddOn returns the smallest built-in add-on that allows the variable, or "".
// An add-on only allows names: it changes no locale, shield or trust.
func AddOn(variable string) string {
	if strings.HasPrefix(variable, "XDG_") && (strings.HasSuffix(variable, "_HOME") || strings.HasSuffix(variable, "_DIRS")) {
		return "" // any tool may keep its files there, which is no reason to give it the display
	}
	return addOns()[variable]
}

var addOns = sync.OnceValue(func() map[string]string {
	index, size := map[string]string{}, map[string]int{}
	for _, name := range BuiltIn() {
		l := builtin(name)
		allow, _ := l.values["allow"].([]policy.Rule)
		if size[name] = len(allow); len(l.values) != 2 || len(l.use) > 0 { // allow, and its own name
			continue
		}
		for _, rule := range allow {
			if old, ok := index[rule.Pattern]; !ok || size[name] < size[old] {
				index[rule.Pattern] = name
			}
		}
	}
	return index
})

// reserved has the built-in profiles that a manifest cannot redefine. It never grows: a manifest's
// own profile wins over any later one, so that a new built-in profile breaks nobody.
//
//go:embed builtin/reserved.txt
var reserved string

func isReserved(name string) bool { return slices.Contains(strings.Fields(reserved), name) }

func builtinText(name string) []byte {
	text, _ := builtinFiles.ReadFile("builtin/" + name + ".toml") // nil says that there is none
	return text
}

// unreadBuiltin is builtin for checking a manifest's use lists, where it only matters that the profile exists.
func unreadBuiltin(name string) *layer {
	if builtinText(name) == nil {
		return nil
	}
	return &layer{name: name}
}

// builtin returns the built-in profile of that name, or nil.
func builtin(name string) *layer {
	if l, ok := builtinLayers.Load(name); ok {
		return l.(*layer)
	}
	text := builtinText(name)
	if text == nil {
		return nil
	}
	l := &layer{name: name, builtIn: true}
	doc, err := parseTOML(text)
	if err == nil {
		err = l.decode(doc)
	}
	if err != nil {
		panic("hermex: built-in profile " + name + ": " + err.Error())
	}
	builtinLayers.Store(name, l)
	return l
}
