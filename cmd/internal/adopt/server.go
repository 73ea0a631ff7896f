package adopt

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// A server is an entry that the client starts as a program.
type server struct {
	entry
	object *hujson.Object

	// command is the program and its arguments. In an adopted server it is what follows the prefix.
	command []string
	prefix  []string // hermex's own arguments, up to and with --; nil until it is adopted
	env     []setting
	envFile string
}

type setting struct{ name, value string }

// readServer returns nil for a server that is reached over the network.
func readServer(e entry, manifest string) (*server, error) {
	object, ok := e.value.Value.(*hujson.Object)
	if !ok {
		return nil, cli.Errorf("write it as an object", "it is not an object")
	}
	if err := noRepeats(object); err != nil {
		return nil, err
	}
	s := &server{entry: e, object: object}
	if kind, _ := s.text("type"); kind != "stdio" && kind != "local" && (kind != "" || s.field("command") == nil && s.hasAddress()) {
		return nil, nil
	}
	program, _ := s.text("command")
	if program == "" {
		return nil, cli.Errorf(`give it a "command" that is a string, or a "url"`, "it names no program")
	}
	s.command = []string{program}
	if args := s.field("args"); args != nil {
		list, ok := args.(*hujson.Array)
		if !ok || slices.ContainsFunc(list.Elements, func(v hujson.Value) bool { return v.Value.Kind() != '"' }) {
			return nil, cli.Errorf("put each argument in quotes", `its "args" is not an array of strings`)
		}
		for _, v := range list.Elements {
			s.command = append(s.command, v.Value.(hujson.Literal).String())
		}
	}
	const shortest = 5 // run -m MANIFEST -p PROFILE
	if end := slices.Index(s.command, "--"); end > shortest && end+1 < len(s.command) && slices.Equal(s.command[1:5], []string{"run", "-m", manifest, "-p"}) {
		s.prefix, s.command = s.command[1:end+1], s.command[end+1:]
	}
	if s.envFile, ok = s.text("envFile"); !ok {
		return nil, cli.Errorf("name one file", `its "envFile" is not a string`)
	}
	return s, s.readEnv()
}

// hasAddress knows url, Windsurf's serverUrl, and Gemini CLI's httpUrl and tcp.
func (s *server) hasAddress() bool {
	return slices.ContainsFunc([]string{"url", "serverUrl", "httpUrl", "tcp"}, func(name string) bool { return s.field(name) != nil })
}

func (s *server) readEnv() error {
	if s.field("env") == nil {
		return nil
	}
	table, ok := s.field("env").(*hujson.Object)
	if !ok {
		return cli.Errorf("write it as names and values", `its "env" is not an object`)
	}
	for _, m := range table.Members {
		name := nameOf(m)
		literal, ok := m.Value.Value.(hujson.Literal)
		switch {
		case !ok:
			return cli.Errorf("write the value as a string", "the value of %s is an object or an array", cli.Word(name))
		case name == "" || name[0] == '$' || strings.ContainsAny(name, "=*?[, \t\n\x00"):
			return cli.Errorf("rename the variable", "a profile cannot name the variable %s", cli.Word(name))
		case strings.Contains(literal.String(), "\x00"):
			return cli.Errorf("take it out", "the value of %s holds a NUL, which no variable can", cli.Word(name))
		case literal.Kind() != 'n': // with null, VS Code takes a variable away
			s.env = append(s.env, setting{name, literal.String()})
		}
	}
	return noRepeats(table)
}

func noRepeats(o *hujson.Object) error {
	seen := map[string]bool{}
	for _, m := range o.Members {
		if seen[nameOf(m)] {
			return repeated(nameOf(m))
		}
		seen[nameOf(m)] = true
	}
	return nil
}

// field returns nil for a member that is missing or null.
func (s *server) field(name string) hujson.ValueTrimmed {
	if v := member(s.object, name); v != nil && v.Value.Kind() != 'n' {
		return v.Value
	}
	return nil
}

// text returns "" for a member that is missing, and false for one that is no string.
func (s *server) text(name string) (string, bool) {
	if v := s.field(name); v != nil && v.Kind() == '"' {
		return v.(hujson.Literal).String(), true
	}
	return "", s.field(name) == nil
}

// program is the command's name, without a folder or an extension of Windows.
func (s *server) program() string {
	return strings.TrimSuffix(strings.TrimSuffix(filepath.Base(s.command[0]), ".exe"), ".cmd")
}

// inContainer reports whether the command is only the client of a container engine.
func (s *server) inContainer() bool {
	return slices.Contains([]string{"docker", "podman", "nerdctl", "docker-compose"}, s.program())
}

var flagName = regexp.MustCompile(`^--?[A-Za-z][\w-]*$`)

// argument returns word i of the command as a setting. Its name is that of the flag before it or in it, if there is one.
func (s *server) argument(i int) setting {
	name, value := "", s.command[i]
	if flag, rest, found := strings.Cut(value, "="); found && flagName.MatchString(flag) {
		name, value = flag, rest
	} else if i > 1 && flagName.MatchString(s.command[i-1]) && !strings.HasPrefix(value, "-") {
		name = s.command[i-1]
	}
	return setting{"ARG_" + strings.ToUpper(strings.ReplaceAll(strings.TrimLeft(name, "-"), "-", "_")), value}
}

func (s *server) profile() string { return s.prefix[4] }

// ensure returns the array or object of that name, after adding an empty one if need be.
func ensure[T hujson.ValueTrimmed](s *server, name, after string, empty T) T {
	if v := member(s.object, name); v == nil {
		addMember(s.object, indexOf(s.object, after), name, empty)
	} else if v.Value.Kind() == 'n' {
		v.Value = empty
	}
	return s.field(name).(T)
}

func (s *server) args() *hujson.Array { return ensure(s, "args", "command", new(hujson.Array)) }

func (s *server) variables() *hujson.Object {
	s.args()
	return ensure(s, "env", "args", new(hujson.Object))
}

// wrap puts hermex in front of the command, whose spelling is kept.
func (s *server) wrap(hermex, manifest, profile string) {
	s.prefix = []string{"run", "-m", manifest, "-p", profile, "--"}
	insertWords(s.args(), 0, append(slices.Clone(s.prefix), "")...)
	command := member(s.object, "command")
	s.args().Elements[len(s.prefix)].Value, command.Value = command.Value, hujson.String(hermex)
}

// unwrap is the reverse of wrap.
func (s *server) unwrap() {
	member(s.object, "command").Value = s.args().Elements[len(s.prefix)].Value
	removeWords(s.args(), 0, len(s.prefix)+1)
	s.prefix = nil
}

// addFlag gives hermex one more flag, unless it has that one.
func (s *server) addFlag(flag, value string) {
	if !slices.Contains(s.prefix, value) {
		end := len(s.prefix) - 1
		insertWords(s.args(), end, flag, value)
		s.prefix = slices.Insert(slices.Clone(s.prefix), end, flag, value)
	}
}

// flagValues lists what hermex is given with a flag.
func (s *server) flagValues(flag string) (values []string) {
	for i, word := range s.prefix[:len(s.prefix)-1] {
		if word == flag {
			values = append(values, s.prefix[i+1])
		}
	}
	return values
}

// removeFlag reports whether hermex had that flag.
func (s *server) removeFlag(flag, value string) bool {
	i := slices.Index(s.prefix, value) - 1
	if i < 0 || s.prefix[i] != flag {
		return false
	}
	removeWords(s.args(), i, 2)
	s.prefix = slices.Delete(slices.Clone(s.prefix), i, i+2)
	return true
}

// setArgument replaces a word of the command, where 0 is the program.
func (s *server) setArgument(i int, word string) {
	s.args().Elements[len(s.prefix)+i].Value, s.command[i] = hujson.String(word), word
}

// removeIfEmpty takes away an array or an object that holds neither a value nor a comment.
func (s *server) removeIfEmpty(name string) {
	if v := s.field(name); v != nil && strings.Trim(hujson.Value{Value: v}.String(), "[]{} \t\r\n") == "" {
		removeMember(s.object, name)
	}
}

// hasVariable goes by the entry as it was read.
func (s *server) hasVariable(name string) bool {
	return slices.ContainsFunc(s.env, func(v setting) bool { return v.name == name })
}

func (s *server) setVariable(name, value string) {
	table := s.variables()
	if v := member(table, name); v != nil {
		v.Value = hujson.String(value)
	} else {
		addMember(table, len(table.Members)-1, name, hujson.String(value))
	}
}
