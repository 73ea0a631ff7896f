package unit

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A service is a unit with its drop-ins, without what hermex has added to it before.
type service struct {
	hardening
	names    []string // its own, and then its aliases
	tree     *tree
	commands []command // in the order of steps
	earlier  []string  // the files that hold a drop-in of hermex
}

const otherTypes = ".automount .device .mount .path .scope .slice .socket .swap .target .timer"

// load reads the service that an argument names. One with a slash is a file.
func load(argument string, o *Options) (*service, error) {
	if suffix := filepath.Ext(argument); slices.Contains(strings.Fields(otherTypes), suffix) {
		return nil, cli.Errorf("name the service that it starts", "%s is a %s unit, and only a service can be wrapped", cli.Word(argument), suffix[1:])
	}
	s := &service{hardening: hardening{user: o.User}, tree: o.tree}
	name := strings.TrimSuffix(filepath.Base(argument), ".service") + ".service"
	own, file := s.tree.resolve(name)
	installed, _ := os.Stat(o.Root.Host(file)) // nil is the same as no file
	switch info, err := os.Stat(argument); {
	case !strings.Contains(argument, "/") && file != "":
	case os.SameFile(info, installed): // the installed drop-ins apply to it
	case !o.Declared && (err == nil && !info.IsDir() || strings.Contains(argument, "/")):
		own, file, s.tree = name, argument, openTree("", []string{filepath.Dir(argument)})
	case o.Declared:
		hint := "install it, or take it out of [services]"
		for _, other := range slices.Sorted(maps.Keys(s.tree.entries)) {
			if strings.HasPrefix(other, stemOf(name)) && filepath.Ext(other) == ".service" {
				hint = "did you mean " + cli.Word(strings.TrimSuffix(other, ".service")) + "? Otherwise " + hint
				break
			}
		}
		return nil, cli.Errorf(hint, "no service %s is installed", cli.Word(name))
	case o.User:
		return nil, cli.Errorf("check the name, or leave out --user for a service of the system", "no user service %s is installed", cli.Word(name))
	default:
		return nil, cli.Errorf("check the name, add --user for a user's service, or give the file's path", "no service %s is installed", cli.Word(name))
	}
	if target, _ := filepath.EvalSymlinks(file); target == os.DevNull && o.Root == "" || s.tree.root.Host(file) == string(o.Root)+os.DevNull {
		return nil, cli.Errorf("`systemctl unmask` it first", "%s is masked", cli.Word(own))
	}
	return s, s.read(own, file)
}

func (s *service) read(own, file string) error {
	s.names, s.lists = s.tree.namesOf(own), map[string][]setting{}
	all, err := s.tree.read(file, s.names)
	if err != nil {
		return err
	}
	for _, one := range all {
		switch {
		case !one.isFromHermex():
			s.settings = append(s.settings, one)
		case !slices.Contains(s.earlier, one.file):
			s.earlier = append(s.earlier, one.file)
		}
	}
	if !slices.ContainsFunc(s.settings, setting.isStep) {
		s.settings, s.earlier = all, nil // the drop-in is all there is
	}
	for _, step := range steps {
		for _, line := range s.list(step) {
			commands, err := parseCommands(line)
			if err != nil {
				return err
			}
			s.commands = append(s.commands, commands...)
		}
	}
	if len(s.commands) == 0 {
		return cli.Errorf("check its name; a service has an ExecStart= under [Service]", "%s starts no program", cli.Printable(file))
	}
	return nil
}

func (s setting) isStep() bool { return s.section == "Service" && slices.Contains(steps, s.key) }

// isFromHermex reports whether an earlier run wrote the setting, so that this run's drop-in takes its place.
func (s setting) isFromHermex() bool {
	return (s.generated || filepath.Base(s.file) == DropInName) &&
		(s.isStep() || s.key == "SyslogIdentifier" || s.key == "ExecPaths" || (s.key == "RootDirectory" || s.key == "RootImage") && s.value == "" ||
			(s.key == "LoadCredential" || s.key == "SetCredential") && strings.HasPrefix(s.value, cli.CredentialPrefix))
}

// title is its name in messages.
func (s *service) title() string { return cli.Printable(s.names[0]) }

// hasSocket reports whether a socket unit passes its sockets to the service.
func (s *service) hasSocket() bool {
	if s.has("Sockets") || s.value("StandardInput") == "socket" {
		return true
	}
	prefix, _, _ := splitName(s.names[0])
	for _, line := range s.settings {
		if line.section != "Service" && slices.Contains(strings.Fields(line.value), strings.TrimSuffix(prefix, "@")+".socket") {
			return true // as in Requires= or Also=, where the socket's own file is elsewhere
		}
	}
	return s.isStartedBy(".socket")
}

// isStartedBy takes the suffix of a kind of unit, or OnFailure for any that names the service as its handler.
func (s *service) isStartedBy(kind string) bool {
	started := s.tree.startedBy(kind)
	return slices.ContainsFunc(s.names, func(name string) bool { return started[stemOf(name)] })
}
