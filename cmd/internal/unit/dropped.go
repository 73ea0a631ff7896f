package unit

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// missed returns those of the unit's variables that a program would miss. What systemd puts into a command has done its work.
func missed(s *service, p *profile, wrappedOnly bool) []string {
	if p.Uses("service") && !wrappedOnly {
		return nil
	}
	used := map[string]bool{}
	for i := range s.commands {
		bySystemd, _ := s.commands[i].references()
		for _, name := range bySystemd {
			used[name] = true
		}
	}
	return slices.DeleteFunc(slices.Concat(p.dropped, p.missing(s.folders()...)), func(name string) bool { return used[name] })
}

func warnOfDropped(f *findings, s *service, e *environment, p *profile, wrappedOnly bool) {
	const allowThem, orService = "allow those that its programs read, and deny the others to end this warning", "; the profile service passes them all"
	if names := p.surprises(missed(s, p, wrappedOnly)); len(names) > 0 {
		f.warn(allowThem, "profile %s drops these variables of %s: %s", p.name, s.title(), cli.Printable(strings.Join(names, " ")))
	}
	if value, set := e.values["LC_ALL"]; set && p.Locale != policy.Inherit && p.Locale != value && value != "C" {
		f.warn("choose it with the profile's locale", "profile %s replaces the LC_ALL of %s", p.name, s.title())
	}
	if p.Everything {
		return
	}
	given := e.manager.variables()
	if locale := cmp.Or(given["LC_ALL"], given["LC_CTYPE"], given["LANG"], "C"); locale != "C" && locale != "POSIX" && cmp.Or(p.Locale, "C") == "C" && len(p.surprises([]string{"LANG"})) > 0 {
		f.warn("use the profile service, or set locale; deny LANG to end this warning",
			"profile %s gives %s the C locale in place of the system's LANG, so what it creates, such as a database, is for ASCII only", p.name, s.title())
	}
	maps.DeleteFunc(given, func(name, _ string) bool { return strings.HasPrefix(name, "LANG") || strings.HasPrefix(name, "LC_") })
	if names := p.surprises(p.drops(given)); len(names) > 0 {
		f.warn(allowThem, "profile %s drops these variables, which systemd gives every service: %s", p.name, cli.Printable(strings.Join(names, " ")))
	}
	if p.Uses("service") {
		return
	}
	for _, line := range e.unread {
		f.warn("allow those that the service needs"+orService, "%v names a file that is missing or cannot be read from here, so the profile may drop its variables unnamed", line)
	}
	if s.has("PAMName") {
		f.warn("allow those that the service needs"+orService, "PAMName= gives %s a session's variables, such as XDG_RUNTIME_DIR, which profile %s may drop unnamed", s.title(), p.name)
	}
}

// warnOfReferences finds the variables of a command that are looked up on the side of hermex that lacks them.
func warnOfReferences(f *findings, e *environment, c *command, p *profile) {
	bySystemd, byProgram := c.references()
	for _, name := range slices.Sorted(slices.Values(byProgram)) {
		if _, dropped := slices.BinarySearch(p.dropped, name); dropped && (!p.Uses("service") || len(p.surprises([]string{name})) == 0) {
			f.warn("allow it, or a shell finds it empty", "%v leaves $%s to its program, and profile %s drops that variable", c.setting, name, p.name)
		}
	}
	for _, name := range bySystemd {
		if _, inUnit := e.values[name]; !inUnit && name != "PATH" && p.gives[name] {
			f.warn("let the program read the variable itself; in a shell's script, write $$"+name,
				"%v has systemd fill in %s, which only profile %s gives, so it is empty there", c.setting, name, p.name)
		}
	}
}
