package manifest

import (
	"embed"
	"slices"
	"strings"
	"sync"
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

// AddOn returns the smallest built-in add-on that allows the variable, or "".
// An add-on only allows names: it changes no locale, shield or trust.
func AddOn(variable string) string {
	return addOns()[variable]
}

var addOns = sync.OnceValue(func() map[string]string {
	index := map[string]string{}
	for _, name := range BuiltIn() {
		l := builtin(name)
		if len(l.values) != 1 {
			continue
		}
		for _, variable := range l.list("allow") {
			if old, ok := index[variable]; !ok || len(l.list("allow")) < len(builtin(old).list("allow")) {
				index[variable] = name
			}
		}
	}
	return index
})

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
