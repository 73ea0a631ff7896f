// Package redact replaces secrets in a stream with [redacted:NAME]. docs/reference/redaction.md describes
// the forms that it finds and what it holds back.
//
// New spells out each form of each value. A Writer lets a filter skip the text in which no form
// starts, and gives the rest to an Aho-Corasick automaton. The search is written here because
// holding back needs to know, after each write, how much of the tail could still become a match,
// and a library that only reports matches cannot say that.
package redact

import (
	"cmp"
	"slices"
	"strings"
)

// MinLength is the length of the shortest value that is redacted. Shorter ones turn up in ordinary text.
const MinLength = 8

// Secret is a value, and the name that takes its place.
type Secret struct {
	Name  string
	Value []byte

	// OnlyEncoded is for a document whose secret parts are listed too. Its text passes, but not its base64.
	OnlyEncoded bool
}

// Set is the secrets to look for. It never changes, so any number of Writers can share it.
type Set struct {
	names   []string
	forms   []form // They are sorted, so the forms that share a prefix are neighbours.
	filter  filter
	numeric bool // A value could stand in JSON as a number.
}

// form is one spelling of a secret, at least MinLength bytes long.
type form struct {
	text   string
	secret int
}

// New copies the secrets, and ignores those under MinLength. Of two equal values, the first gives the name.
func New(secrets []Secret) *Set {
	s := &Set{}
	for _, secret := range secrets {
		if len(secret.Value) < MinLength {
			continue
		}
		value := string(secret.Value)
		s.numeric = s.numeric || strings.Trim(trim(value), inNumber) == ""
		for _, text := range spellings(value, secret.OnlyEncoded) {
			s.forms = append(s.forms, form{text, len(s.names)})
		}
		s.names = append(s.names, secret.Name)
	}
	slices.SortFunc(s.forms, func(a, b form) int { return cmp.Or(strings.Compare(a.text, b.text), a.secret-b.secret) })
	s.forms = slices.CompactFunc(s.forms, func(a, b form) bool { return a.text == b.text })
	s.filter = newFilter(s.forms)
	return s
}

// Empty reports whether there is nothing to redact.
func (s *Set) Empty() bool { return len(s.forms) == 0 }
