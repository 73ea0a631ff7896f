package adopt

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// ordinaryWord matches a password such as postgres, which is long enough to be redacted.
var ordinaryWord = regexp.MustCompile(`^([A-Za-z][a-z]{7,11}|\d{8,12})$`)

// A mover takes one server's keys out of its entry.
type mover struct {
	adoptee  *adoptee
	store    *store
	changes  *changeList
	moved    []string // the variables
	replaced []string // those of them whose stored key gives way to a new one
}

// sortVariables moves a server's keys to files, and lets its other settings pass.
func sortVariables(a *adoptee, p *places, changes *changeList) error {
	m := &mover{adoptee: a, store: p.store, changes: changes}
	var passed, filled []string
	for _, s := range a.env {
		switch {
		case p.store.setsCache(s):
			continue
		case placeholder.MatchString(s.asFilled()):
			if filled = append(filled, s.name); holdsKey(s.name, s.asFilled()) {
				a.note("%s has a placeholder, so it stays in the configuration, though the rest of it looks like a key", s.name)
			}
		case s.value == "" || !policy.LooksSecret(s.name, s.value) || exists(p.expand(s.value)):
			passed = append(passed, s.name)
		default:
			if err := m.move(s); err != nil {
				return err
			}
			removeMember(a.variables(), s.name)
			continue
		}
		if a.keys.peek("secrets")[s.name] != nil { // it would beat the configuration's newer word
			delete(a.keys.peek("secrets"), s.name)
			a.note("%s now comes from the configuration, so its secret leaves the profile, with any hosts that it had; an old key stays in %s until you delete it", s.name, p.store.keys(a.profileName))
		}
	}
	inherited, inline := containerVariables(a.server)
	for _, s := range inline {
		if err := m.move(s); err != nil {
			return err
		}
	}
	fromFile, err := namesInEnvFile(a, p)
	if err != nil {
		return err
	}
	inherited = slices.DeleteFunc(inherited, func(name string) bool {
		return a.keys.peek("secrets")[name] != nil || slices.Contains(passed, name) || slices.Contains(filled, name)
	})
	a.arriving = slices.Concat(passed, filled, fromFile, inherited)
	a.keys.extend("allow", a.arriving...)
	a.say("passes", slices.Concat(passed, inherited))
	a.say("filled in", filled)
	a.say("envFile", fromFile)
	a.say("moves", without(m.moved, m.replaced))
	if len(m.replaced) > 0 {
		a.say("replaces", []string{"the stored key of " + strings.Join(m.replaced, ", ")})
	}
	noteKeysInArguments(a)
	return nil
}

// move gives a setting's value a key file, and the profile a secret that reads it.
func (m *mover) move(s setting) error {
	a := m.adoptee
	path := m.store.key(a.profileName, s.name)
	before, err := readFile(path)
	if err != nil {
		return err
	}
	m.moved = append(m.moved, s.name)
	if m.changes.add(path, before, asKeyFile(s.value)) && before != nil {
		m.replaced = append(m.replaced, s.name)
	}
	source := map[string]any{"file": path}
	for _, key := range []string{"hosts", "as"} { // a new value is delivered as its user had the old one
		if old := a.keys.peek("secrets").peek(s.name)[key]; old != nil {
			source[key] = old
		}
	}
	a.keys.sub("secrets")[s.name] = source
	if a.sealed && a.keys["redact"] == nil && ordinaryWord.MatchString(s.value) {
		a.keys["redact"] = false
		a.note("its answers are not redacted, since %s could occur in them by chance, as in the name of a tool", s.name)
	}
	return nil
}

// holdsKey judges a value by what is written in it, apart from what the client fills in.
func holdsKey(name, value string) bool {
	for _, reference := range placeholder.FindAllString(value, -1) {
		if _, fallback, _ := strings.Cut(strings.TrimSuffix(reference, "}"), ":-"); fallback != "" && policy.LooksSecret(name, fallback) {
			return true
		}
	}
	if placeholder.MatchString(value) {
		return slices.ContainsFunc(placeholder.Split(value, -1), func(part string) bool { return policy.LooksSecret("PART", strings.Trim(part, " :=")) })
	}
	return value != "" && policy.LooksSecret(name, value)
}

// noteKeysInArguments is all that can be done for them, since a server expects them there.
func noteKeysInArguments(a *adoptee) {
	var numbers []string
	for i := 1; i < len(a.command); i++ {
		if s := a.argument(i); holdsKey(s.name, s.value) && !exists(s.value) {
			numbers = append(numbers, fmt.Sprint(i))
		}
	}
	if len(numbers) > 0 {
		a.note("its own argument %s looks like a key, which stays where every process can read it; if the server takes it from a variable, put it in env and adopt again", strings.Join(numbers, " and "))
	}
}

// namesInEnvFile lists what the client will load from a server's envFile.
func namesInEnvFile(a *adoptee, p *places) (names []string, err error) {
	if a.envFile == "" {
		return nil, nil
	}
	path := p.expandAll(a.envFile)
	if !filepath.IsAbs(path) && p.store.project() != "" {
		path = filepath.Join(p.store.project(), path)
	}
	if !filepath.IsAbs(path) || placeholder.MatchString(path) {
		return nil, cli.Errorf("give it as an absolute path", `only the client knows which file its "envFile" is`)
	}
	e, err := cli.Explain(wrapper.Options{Environ: []string{}, Keys: map[string]any{"env_file": []string{path}}})
	for _, d := range e.Variables {
		if d.Action == policy.Set && d.Cause != policy.Pinned {
			names = append(names, d.Name)
		}
	}
	a.envFiles = append(a.envFiles, path)
	return names, err
}
