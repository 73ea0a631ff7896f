package unit

import (
	"cmp"
	"slices"
	"strings"
)

// A section looks keys up under [Service].
type section struct {
	settings []setting            // of the whole unit
	lists    map[string][]setting // the answers of list
}

// assignments returns those of a key since the last empty one, which resets it.
func assignments(settings []setting, section, key string) (list []setting) {
	for _, s := range settings {
		switch {
		case s.section != section || s.key != key:
		case s.value == "":
			list = nil
		default:
			list = append(list, s)
		}
	}
	return list
}

func lastValue(settings []setting, section, key string) (value string) {
	for _, s := range assignments(settings, section, key) {
		value = s.value
	}
	return value
}

func (s *section) list(key string) []setting {
	if _, known := s.lists[key]; !known {
		s.lists[key] = assignments(s.settings, "Service", key)
	}
	return s.lists[key]
}

func (s *section) value(key string) string { return lastValue(s.settings, "Service", key) }

// words returns the items of all assignments of a key. systemd also keeps those before a quote that is not closed.
func (s *section) words(key string) []string { return wordsOf(s.list(key)) }

func wordsOf(lines []setting) (texts []string) {
	for _, line := range lines {
		words, _ := splitWords(line.value)
		for _, w := range words {
			texts = append(texts, w.text)
		}
	}
	return texts
}

func isOff(value string) bool {
	return slices.Contains([]string{"0", "no", "n", "false", "f", "off"}, strings.ToLower(value))
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "yes", "y", "true", "t", "on"}, strings.ToLower(value))
}

// has reports whether a key is set to anything that switches it on.
func (s *section) has(key string) bool {
	return !isOff(cmp.Or(s.value(key), "no")) && !slices.Contains([]string{"none", "infinity", "0s"}, s.value(key))
}

// A verdict is what the lines of a list say of an item. A line that starts with ~ takes its items away.
type verdict int

const (
	unlisted verdict = iota
	added
	removed
)

func (s *section) lastSays(key string, names ...string) (v verdict) {
	for _, line := range s.list(key) {
		items, inverted := strings.CutPrefix(line.value, "~")
		if slices.ContainsFunc(strings.Fields(items), func(item string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, item) })
		}) {
			if v = added; inverted {
				v = removed
			}
		}
	}
	return v
}

// holds reports whether a set, such as one of capabilities, has an item. It starts out full if its first line has a ~.
func (s *section) holds(key, item string) bool {
	v := s.lastSays(key, item)
	return v == added || v == unlisted && len(s.list(key)) > 0 && strings.HasPrefix(s.list(key)[0].value, "~")
}
