package profile

import (
	"cmp"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/ascii"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
)

// A Source says where a secret comes from. It has exactly one of the first five fields.
type Source struct {
	File       string   // absolute, or below ~
	Credential string   // a systemd credential's name
	Env        string   // a variable of the caller
	EnvFile    string   // an env file that has the secret's own name
	Command    []string // a program that prints it

	Profile string // for Command; empty means keyring
	AsFile  bool   // the variable holds a path to the secret, not the secret

	// Hosts, if there are any, are the only ones that get the secret. The child has a stand-in.
	Hosts []string
	// Optional lets a launch go on without the secret if its source is absent.
	Optional bool
}

type sources = map[string]Source

var (
	sourceKinds = []string{"file", "credential", "env", "env_file", "command"}
	// neighbours are the keys that people write after the secrets, and so inside their table.
	neighbours = []string{"redact", "env_file", "use", "allow", "path", "timeout"}
)

// Keyring is the profile of a secret's command that names none.
const Keyring = "keyring"

func readSecrets(value any) (sources, error) {
	table, ok := value.(map[string]any)
	if !ok {
		return nil, wrongType(value, "a table", `write secrets = { NAME = { file = "/run/secrets/name" } }`)
	}
	all := make(sources, len(table))
	for _, name := range sortedKeys(table) {
		err := checkName(name)
		if err != nil {
			return nil, err
		}
		if upper := strings.ToUpper(name); upper == "PATH" || upper == "LC_ALL" {
			return nil, fault.New("use set or an env file for it", "%s cannot be a secret, since messages show it", name)
		}
		if _, isSource := table[name].(map[string]any); !isSource && slices.Contains(neighbours, name) {
			return nil, fault.New("move it above the line that starts the table of secrets", "%s is a key of the profile", fault.Name(name))
		}
		if all[name], err = readSource(table[name]); err != nil {
			return nil, at(fault.Name(name), err)
		}
	}
	return all, nil
}

func readSource(value any) (s Source, err error) {
	table, ok := value.(map[string]any)
	if !ok {
		return s, wrongType(value, "a table", `name where it comes from, as in { file = "/run/secrets/name" }; a value does not belong in a manifest`)
	}
	kinds := 0
	for _, key := range sortedKeys(table) {
		var as string
		switch key {
		case "file":
			s.File, err = readText(table[key], checkFile)
		case "credential":
			s.Credential, err = readText(table[key], func(name string) error { return cmp.Or(notEmpty(name), checkCredential(name)) })
		case "env":
			s.Env, err = readText(table[key], checkSourceName)
		case "env_file":
			s.EnvFile, err = readText(table[key], checkFile)
		case "command":
			if s.Command, err = readCommand(table[key]); err == nil {
				err = checkProgram(s.Command[0])
			}
			if len(s.Command) == 1 && strings.Contains(s.Command[0], " ") && !filepath.IsAbs(s.Command[0]) {
				err = fault.New(`give each argument an entry of its own: ["pass", "show", "name"]`, "is one word with spaces")
			}
		case "profile":
			s.Profile, err = readText(table[key], notEmpty)
		case "as":
			as, err = readChoice("file")(table[key])
			s.AsFile = as != ""
		case "hosts":
			s.Hosts, err = readHosts(table[key])
		case "optional":
			s.Optional, err = readBool(table[key])
		default:
			return s, unknownKey(key, append(slices.Clone(sourceKinds), "profile", "as", "hosts", "optional"))
		}
		if err != nil {
			return s, at(key, err)
		}
		if slices.Contains(sourceKinds, key) {
			kinds++
		}
	}
	switch {
	case kinds != 1:
		return s, fault.New("give it one of "+strings.Join(sourceKinds, ", "), "has %d sources", kinds)
	case s.Profile != "" && s.Command == nil:
		return s, fault.New("take it out", "profile is only for a command")
	case s.Optional && s.Command != nil:
		return s, fault.New("take it out, or have the command write a file", "a command cannot be optional, since its failure does not tell an absent secret from a locked one")
	}
	return s, nil
}

// checkFile does not repeat a path that is not one: it may be the secret itself.
func checkFile(path string) error {
	if path == "" || !strings.HasPrefix(path, "~/") && checkAbsolute(path) != nil {
		return fault.New("write the full path, or one that starts with ~/", "is not an absolute path")
	}
	return nil
}

func checkOptionalFile(path string) error {
	if path == "" {
		return nil
	}
	return checkFile(path)
}

func checkSourceName(name string) error {
	if name == "" || !ascii.MadeOf(name, "_.-") {
		return fault.New("give the variable's name alone, without $", "is not a variable's name")
	}
	return nil
}

func writeSecrets(all sources) any {
	if len(all) == 0 {
		return nil
	}
	tables := make(map[string]any, len(all))
	for name, s := range all {
		tables[name] = s.write()
	}
	return tables
}

func (s Source) write() map[string]any {
	table := map[string]any{"file": s.File, "credential": s.Credential, "env": s.Env, "env_file": s.EnvFile, "profile": s.Profile}
	maps.DeleteFunc(table, func(_ string, text any) bool { return text == "" })
	if s.Command != nil {
		table["command"] = slices.Clone(s.Command)
	}
	if s.AsFile {
		table["as"] = "file"
	}
	if s.Optional {
		table["optional"] = true
	}
	if s.Hosts != nil {
		table["hosts"] = slices.Clone(s.Hosts)
	}
	return table
}

// waysOfSecrets returns those that can deliver them all. Something has to stay beside the proxy, and shield it.
func waysOfSecrets(p *Profile) way.Set {
	ways := byHermex
	for _, s := range p.Secrets {
		if s.AsFile {
			ways &= ownExec
		}
		if s.Hosts != nil {
			ways &= ownExec & supervised
		}
	}
	return ways
}

// secretFlags reads NAME=KIND:WHERE. No word is repeated: one may be NAME=VALUE.
func secretFlags(words []string) (any, error) {
	tables := make(map[string]any, len(words))
	for _, word := range words {
		name, source, _ := strings.Cut(word, "=")
		kind, where, found := strings.Cut(source, ":")
		switch {
		case found && (kind == "file" || kind == "env_file"):
			where = fileOrHome(where)
		case !found || kind != "credential" && kind != "env":
			return nil, fault.New("write NAME=file:PATH, or credential:NAME, env:NAME or env_file:PATH; a command needs a manifest", "an entry names no source")
		}
		tables[name] = map[string]any{kind: where}
	}
	return tables, nil
}

// checkSecrets runs on a whole manifest, for what no single key can show.
func (m *Manifest) checkSecrets() error {
	for _, name := range m.Names() {
		l := m.profiles[name]
		secrets, _ := l.values["secrets"].(sources)
		set, _ := l.values["set"].(values)
		for _, variable := range sortedKeys(secrets) {
			if _, both := set[variable]; both {
				return blame(l, at(l.locate("secrets"), fault.New("keep one of them", "%s is in set too", fault.Name(variable))))
			}
			if helper := secrets[variable].Profile; helper != "" && m.used(nil, helper, unreadBuiltin) == nil {
				return blame(l, at(l.locate("secrets"), m.unknownProfile(helper, nil)))
			}
		}
	}
	return nil
}

// SecretFiles yields each file that a secret comes from, as it is written, and whose it is. It looks
// only at what each profile declares itself, and so takes linear time.
func SecretFiles(m *Manifest) iter.Seq2[string, string] {
	return func(yield func(file, whose string) bool) {
		var layers []*layer
		for _, one := range append([]*Manifest{m}, m.found...) {
			for _, name := range one.Names() {
				layers = append(layers, one.profiles[name])
			}
		}
		for _, l := range layers {
			secrets, _ := l.values["secrets"].(sources)
			for _, name := range sortedKeys(secrets) {
				if file := cmp.Or(secrets[name].File, secrets[name].EnvFile); file != "" && !yield(file, "secret "+name+" of "+l.source()) {
					return
				}
			}
			if file, _ := l.values["stdin_file"].(string); file != "" && !yield(file, "the standard input of "+l.source()) {
				return
			}
		}
	}
}
