package unit

import (
	"slices"
)

// A manager is the variables that the system's systemd gives every service, as NAME=VALUE.
type manager struct {
	locale, defaults []string // from its files, which alone may shape a drop-in
	live             []string // what it has now
}

func readManager(root Root) *manager {
	m := new(manager)
	for _, file := range []string{"/etc/default/locale", "/etc/locale.conf"} {
		entries, _ := readEnvironmentFiles(root, file) // a system has one of them at most
		m.locale = append(m.locale, entries...)
	}
	configuration := openTree(root, []string{"/etc/systemd", "/run/systemd", "/usr/local/lib/systemd", "/usr/lib/systemd"})
	main, found := configuration.entries["system.conf"]
	files, _ := configuration.dropIns([]string{"system.conf"}) // what cannot be read is named in the journal when it is dropped
	if found {
		files = slices.Insert(files, 0, main)
	}
	var settings []setting
	for _, file := range files {
		text, _ := readFile(root.Host(file))
		more, _ := parse(file, text)
		settings = append(settings, more...)
	}
	m.defaults = slices.Clip(wordsOf(assignments(settings, "Manager", "DefaultEnvironment")))
	return m
}

func (m *manager) variables() map[string]string {
	return byName(slices.Concat(m.locale, m.defaults, m.live))
}
