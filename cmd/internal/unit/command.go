package unit

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// steps are the settings that hold commands, in the order in which a service goes through them.
var steps = []string{"ExecCondition", "ExecStartPre", "ExecStart", "ExecStartPost", "ExecReload", "ExecReloadPost", "ExecStop", "ExecStopPost"}

// A command is one program of an Exec line, which may have several with semicolons between them.
type command struct {
	setting
	prefix  string
	program string // with its specifiers
	words   []word // as written, from the prefix on
}

func parseCommands(s setting) ([]command, error) {
	words, err := splitWords(s.value)
	var commands []command
	for err == nil && len(words) > 0 {
		end := slices.IndexFunc(words, func(w word) bool { return w.raw == ";" })
		if end < 0 {
			end = len(words)
		}
		if end > 0 {
			c := command{setting: s, words: words[:end]}
			c.program = strings.TrimLeft(words[0].text, "-@:+!|")
			c.prefix = strings.TrimSuffix(words[0].text, c.program)
			commands, err = append(commands, c), c.check()
		}
		words = words[min(end+1, len(words)):]
	}
	if err != nil {
		return nil, cli.Errorf("correct it in a drop-in; `systemd-analyze verify` shows how systemd reads it", "%v: %v", s, err)
	}
	return commands, nil
}

func (c *command) check() error {
	last := c.words[len(c.words)-1].raw
	privileges := c.prefix // what is left when each other mark is taken out once
	for _, mark := range []string{"-", "@", ":", "|"} {
		privileges = strings.Replace(privileges, mark, "", 1)
	}
	switch {
	case !slices.Contains([]string{"", "+", "!", "!!"}, privileges):
		return errors.New("its prefixes do not go together")
	case endsInEscape(strings.TrimRight(last, blanks)):
		return errors.New("a space follows its last backslash, so the line is not continued")
	case c.has("|"):
		return nil // the rest is the shell's
	case c.program == "":
		return errors.New("it names no program")
	case strings.Contains(c.program, "/") && !strings.HasPrefix(c.program, "/") && !c.startsWithFolder():
		return errors.New("its program is neither a bare name nor an absolute path")
	case c.has("@") && len(c.words) < 2:
		return errors.New("the prefix @ needs a name after the program")
	}
	return nil
}

func (c *command) has(prefix string) bool { return strings.Contains(c.prefix, prefix) }

// startsWithFolder reports whether the program starts with a specifier that stands for an absolute path.
func (c *command) startsWithFolder() bool {
	return len(c.program) > 1 && c.program[0] == '%' && strings.ContainsAny(c.program[1:2], "CdDEfhLsStTVyY")
}

// arguments leaves out the name that the prefix @ gives the program.
func (c *command) arguments() []word {
	if c.has("@") && !c.has("|") {
		return c.words[2:]
	}
	return c.words[1:]
}

// startsHermex reports whether the command is behind hermex already.
func (c *command) startsHermex(launcher string) bool {
	args := c.arguments()
	return (path.Base(c.program) == "hermex" || c.program == escapeSpecifiers(launcher)) &&
		len(args) > 0 && (args[0].text == "run" || args[0].text == "launch")
}

// inert makes a word with specifiers safe from the expansion of variables, which the prefix : switches off.
func (c *command) inert(text string) string {
	if !c.has(":") {
		text = strings.ReplaceAll(text, "$", "$$")
	}
	return quote(text)
}

// literal returns what an argument means, unless that depends on a specifier or a variable.
func (c *command) literal(w word) (string, bool) {
	text, known := withoutSpecifiers(w.text)
	if c.has(":") {
		return text, known
	}
	return strings.ReplaceAll(text, "$$", "$"), known && !strings.Contains(strings.ReplaceAll(text, "$$", ""), "$")
}

// references returns the variables in the arguments that systemd fills in, and those that it leaves
// for a program such as a shell. systemd takes ${NAME} anywhere, and $NAME only as a whole word.
func (c *command) references() (bySystemd, byProgram []string) {
	expands := !c.has(":")
	for _, w := range c.arguments() {
		if name, found := strings.CutPrefix(w.text, "$"); found && expands && isName(name) {
			bySystemd = append(bySystemd, name)
			continue
		}
		for _, rest, found := strings.Cut(w.text, "$"); found; _, rest, found = strings.Cut(rest, "$") {
			var escaped, braced bool
			if expands {
				rest, escaped = strings.CutPrefix(rest, "$")
			}
			rest, braced = strings.CutPrefix(rest, "{")
			after := strings.TrimLeft(rest, nameLetters+"0123456789")
			switch name := strings.TrimSuffix(rest, after); {
			case !isName(name):
			case expands && !escaped && braced && strings.HasPrefix(after, "}"):
				bySystemd = append(bySystemd, name)
			default:
				byProgram = append(byProgram, name)
			}
		}
	}
	return bySystemd, byProgram
}

// behind returns the command as an Exec line that starts file through `hermex run` with these flags, and then those that are written for systemd.
func (c *command) behind(launcher string, flags, written []string, file string) (string, error) {
	line := []string{quote(strings.ReplaceAll(c.prefix, "@", "") + escapeSpecifiers(launcher)), "run"}
	for _, flag := range flags {
		line = append(line, c.inert(escapeSpecifiers(flag)))
	}
	switch line = append(line, written...); {
	case c.has("@"):
		name := c.words[1]
		if rest, variable := strings.CutPrefix(name.text, "$"); name.text == "" || variable && !c.has(":") && !strings.HasPrefix(rest, "{") && !strings.HasPrefix(rest, "$") {
			return "", cli.Errorf("write a plain name, or ${NAME} for a variable", "%v: the name after the prefix @ may be no word or several", c.setting)
		}
		line = append(line, "--"+cli.ExecAs, name.raw)
	case file != c.program:
		line = append(line, "--"+cli.ExecAs, c.inert(c.program))
	}
	return joinRaw(append(line, "--", c.inert(file)), c.arguments()), nil
}

func joinRaw(line []string, words []word) string {
	for _, w := range words {
		line = append(line, w.raw)
	}
	return strings.Join(line, " ")
}
