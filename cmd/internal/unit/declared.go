package unit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// This file has what `hermex services` needs beside [DropIn]. Its Options have been opened.

// OwnName follows an alias. It returns a name that is not installed as it is.
func OwnName(name string, o Options) string {
	own, _ := o.tree.resolve(name)
	return cmp.Or(own, name)
}

// Instances lists those of a template that have a file or drop-ins of their own.
func Instances(name string, o Options) []string {
	return slices.Sorted(slices.Values(o.tree.kin[name]))
}

// IsInstalled reports whether a service has a file.
func IsInstalled(name string, o Options) bool {
	_, file := o.tree.resolve(name)
	return file != ""
}

// Exposed returns the variables that look like secrets, for a service that has a step which does not start through hermex.
func Exposed(name string, o Options) (names []string) {
	s, err := load(name, &o)
	if err != nil || len(s.earlier) > 0 || !slices.ContainsFunc(s.commands, func(c command) bool { return !c.startsHermex("") }) {
		return nil
	}
	variables, _ := s.readVariables(o.Root)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(variables)), func(name string) bool {
		return variables[name] == "" || !policy.LooksSecret(name, variables[name])
	})
}

// Instead returns the drop-in of a service that cannot be wrapped. Its first step is hermex with these arguments. If the service is
// required, that step has to fail. It may be running already, so its steps for stopping are wrapped as far as they can be, and the rest go.
func Instead(name string, o Options, required bool, args ...string) string {
	first := command{prefix: ":"}
	words := []string{quote("-:+" + escapeSpecifiers(o.Launcher))}
	for _, arg := range args {
		words = append(words, first.inert(escapeSpecifiers(arg)))
	}
	line := strings.Join(words, " ")
	if !required {
		return "[Service]\nExecCondition=" + line + "\n"
	}
	line = strings.Replace(line, "-", "", 1)
	d, err := newDraft(name, o)
	if err != nil { // a line that systemd cannot read would only be warned of
		return "[Service]\nExecCondition=\nExecCondition=" + line + "\nExecStopPost=\n"
	}
	d.add("ExecCondition", "")
	d.add("ExecCondition", line)
	given, err := d.resolve(o.Flags)
	for i := range d.commands {
		c := &d.commands[i]
		if !strings.HasPrefix(c.key, "ExecReload") && !strings.HasPrefix(c.key, "ExecStop") {
			continue
		}
		first := i == 0 || d.commands[i-1].key != c.key
		if first {
			d.add(c.key, "")
		}
		wrapped, failure := "", err
		if err == nil {
			wrapped, failure = d.wrap(c, given)
		}
		if failure == nil {
			d.add(c.key, wrapped)
		} else {
			d.add(c.key, line)
		}
	}
	if err == nil {
		d.letHermexRun(given)
	}
	d.loadCredentials()
	return "[Service]\n" + strings.Join(d.lines, "")
}
