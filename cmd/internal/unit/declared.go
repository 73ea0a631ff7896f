package unit

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/wrapper"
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

// StandsFor returns the template whose instances do the work of a service that runs only true, as postgresql does, or "".
func StandsFor(name string, o Options) string {
	template, _ := o.tree.resolve(strings.TrimSuffix(name, ".service") + "@.service")
	if template == "" {
		return ""
	}
	if s, err := load(name, &o); err != nil || slices.ContainsFunc(s.commands, func(c command) bool { return path.Base(c.program) != "true" }) {
		return ""
	}
	return template
}

// Exposed returns the variables that look like secrets, for a service that has a step which does not start through hermex.
func Exposed(name string, o Options) (names []string) {
	s, err := load(name, &o)
	if err != nil || len(s.earlier) > 0 || !slices.ContainsFunc(s.commands, func(c command) bool { return !c.startsHermex("") }) {
		return nil
	}
	variables := readEnvironment(s, &o).values
	return slices.DeleteFunc(slices.Sorted(maps.Keys(variables)), func(name string) bool {
		return variables[name] == "" || !policy.LooksSecret(name, variables[name])
	})
}

// Instead returns the drop-in of a service that cannot be wrapped, whose first step says so. If the service is required, that
// step fails. It may be running already, so its steps for stopping are wrapped as far as they can be, and the rest are refused.
func Instead(name string, o Options, required bool, cause *wrapper.Error) string {
	say := func(prefix, command, outcome string) string {
		return strings.Join([]string{quote(prefix + escapeSpecifiers(o.Launcher)), "services", command, "--",
			quote(escapeSpecifiers(cause.Message + outcome)), quote(escapeSpecifiers(cause.Hint))}, " ")
	}
	d, err := newDraft(name, o)
	switch {
	case required:
	case err == nil && (d.service.has("RootDirectory") || d.service.has("RootImage")): // no step can reach hermex, but the journal has this at each start
		return "[Unit]\nDescription=%n runs unwrapped, since hermex cannot reach into its root\n"
	default:
		return "[Service]\nExecCondition=" + say("-:+", "unwrapped", "") + "\n"
	}
	// A step that cannot be executed would only have the service skipped.
	head := "[Service]\nRootDirectory=\nRootImage=\nExecCondition=\nExecCondition=" + say(":+", "refuse", "; so it does not start") + "\n"
	if err != nil {
		return head + "ExecStopPost=\n"
	}
	given, err := d.resolver.resolve(o.Flags)
	for i := range d.service.commands {
		c := &d.service.commands[i]
		if !strings.HasPrefix(c.key, "ExecReload") && !strings.HasPrefix(c.key, "ExecStop") {
			continue
		}
		wrapped, failure := "", err
		if err == nil {
			wrapped, failure = d.wrap(c, given)
		}
		if failure != nil {
			wrapped = say(":+", "refuse", "; so its "+c.key+"= is not run")
		}
		d.replace(i, wrapped)
	}
	if err == nil {
		d.letHermexRun(given)
	}
	d.loadCredentials()
	return head + strings.Join(d.lines, "")
}
