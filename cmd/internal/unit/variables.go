package unit

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// readVariables returns those that the unit gives its programs, as far as its files tell, and the EnvironmentFile= lines that do not.
func (s *service) readVariables(root Root) (variables map[string]string, unread []setting) {
	var entries []string
	if s.user || s.has("User") || s.has("DynamicUser") {
		entries = []string{"HOME=/", "USER=user", "LOGNAME=user"}
	}
	if s.user {
		entries = append(entries, "XDG_RUNTIME_DIR=/")
	}
	if s.has("ExecSearchPath") {
		entries = append(entries, "PATH="+s.value("ExecSearchPath"))
	}
	entries = append(entries, s.ownEntries()...)
	for _, line := range s.list("EnvironmentFile") {
		found, whole := readEnvironmentFiles(root, strings.TrimPrefix(line.value, "-"))
		if entries = append(entries, found...); !whole {
			unread = append(unread, line)
		}
	}
	variables = byName(entries)
	for _, entry := range s.words("UnsetEnvironment") {
		if name, value, exact := strings.Cut(entry, "="); !exact || variables[name] == value {
			delete(variables, name)
		}
	}
	return variables, unread
}

// ownEntries are those that stand in the unit itself.
func (s *service) ownEntries() (entries []string) {
	for _, name := range s.words("PassEnvironment") {
		entries = append(entries, name+"=passed")
	}
	return append(entries, s.words("Environment")...)
}

func byName(entries []string) map[string]string {
	variables := map[string]string{}
	for _, entry := range entries {
		if name, value, assigns := strings.Cut(entry, "="); assigns && isName(name) {
			variables[name] = value
		}
	}
	return variables
}

func readEnvironmentFiles(root Root, pattern string) (entries []string, whole bool) {
	pattern, known := withoutSpecifiers(pattern)
	files, _ := filepath.Glob(root.Host(pattern)) // a bad pattern matches nothing
	whole = known && len(files) > 0
	for _, file := range files {
		var text string
		file = root.Host(root.Inside(file))
		info, err := os.Stat(file)
		if err == nil && info.Mode().IsRegular() { // a pipe would be used up
			text, err = readFile(file)
		}
		entries, whole = append(entries, cli.EnvironmentEntries(text)...), whole && err == nil
	}
	return entries, whole
}

// declared returns the variables that the profile service passes by name: the unit's own, and the manager's defaults.
func (d *draft) declared() map[string]string {
	return byName(append(d.manager().defaults, d.ownEntries()...))
}

// allowFrom returns the flags with which a step finds the other names when it starts, as systemd is to read them.
func (d *draft) allowFrom(c *command) (words []string) {
	for _, line := range d.list("EnvironmentFile") {
		file := strings.TrimPrefix(line.value, "-")
		if words = append(words, "--"+cli.AllowFrom, c.inert(file)); d.hides(file) != "" {
			return []string{"--" + cli.AllowFrom, cli.AllNames}
		}
	}
	if d.user || d.has("PAMName") {
		return []string{"--" + cli.AllowFrom, cli.AllNames}
	}
	return words
}

const nameLetters = "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func isName(name string) bool {
	return name != "" && strings.Contains(nameLetters, name[:1]) && strings.Trim(name, nameLetters+"0123456789") == ""
}

// drops returns those of the variables that a child under the profile would not get, in order.
func (p *profile) drops(variables map[string]string) (names []string) {
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if _, declared := p.Secrets[name]; !declared {
			environ = append(environ, name+"="+variables[name])
		}
	}
	for _, d := range policy.Decide(&p.Profile.Profile, policy.Input{Environ: environ}).Decisions {
		if d.Action == policy.Dropped {
			names = append(names, d.Name)
		}
	}
	return names
}

// missing returns those of systemd's own variables that the profile does not pass.
func (p *profile) missing(names ...string) []string {
	variables := map[string]string{}
	for _, name := range names {
		variables[name] = "1"
	}
	return p.drops(variables)
}

// surprises leaves out the dropped variables that the profile denies, or that its proxy reads.
func (p *profile) surprises(names []string) []string {
	var environ []string
	for _, name := range names {
		environ = append(environ, name+"=1")
	}
	expected := map[string]bool{"SSL_CERT_FILE": cli.HasHosts(p.Profile), "SSL_CERT_DIR": cli.HasHosts(p.Profile)}
	for _, d := range policy.Decide(&p.Profile.Profile, policy.Input{Environ: environ}).Decisions {
		expected[d.Name] = expected[d.Name] || d.Cause == policy.Denied
	}
	return slices.DeleteFunc(names, func(name string) bool { return expected[name] })
}

// missed returns those of the unit's variables that a program would miss. What systemd puts into a command has done its work.
func (d *draft) missed(p *profile) []string {
	if p.Uses("service") && !d.WrappedOnly {
		return nil
	}
	used := map[string]bool{}
	for i := range d.commands {
		bySystemd, _ := d.commands[i].references()
		for _, name := range bySystemd {
			used[name] = true
		}
	}
	return slices.DeleteFunc(slices.Concat(p.dropped, p.missing(d.folders()...)), func(name string) bool { return used[name] })
}

func (d *draft) warnOfDropped(p *profile) {
	const allowThem, orService = "allow those that its programs read, and deny the others to end this warning", "; the profile service passes them all"
	if names := p.surprises(d.missed(p)); len(names) > 0 {
		d.warn(allowThem, "profile %s drops these variables of %s: %s", p.name, cli.Printable(d.names[0]), cli.Printable(strings.Join(names, " ")))
	}
	if value, set := d.variables["LC_ALL"]; set && p.Locale != policy.Inherit && p.Locale != value && value != "C" {
		d.warn("choose it with the profile's locale", "profile %s replaces the LC_ALL of %s", p.name, cli.Printable(d.names[0]))
	}
	if p.Everything {
		return
	}
	given := d.manager().variables()
	if locale := cmp.Or(given["LC_ALL"], given["LC_CTYPE"], given["LANG"], "C"); locale != "C" && locale != "POSIX" && cmp.Or(p.Locale, "C") == "C" && len(p.surprises([]string{"LANG"})) > 0 {
		d.warn("use the profile service, or set locale; deny LANG to end this warning",
			"profile %s gives %s the C locale in place of the system's LANG, so what it creates, such as a database, is for ASCII only", p.name, cli.Printable(d.names[0]))
	}
	maps.DeleteFunc(given, func(name, _ string) bool { return strings.HasPrefix(name, "LANG") || strings.HasPrefix(name, "LC_") })
	if names := p.surprises(p.drops(given)); len(names) > 0 {
		d.warn(allowThem, "profile %s drops these variables, which systemd gives every service: %s", p.name, cli.Printable(strings.Join(names, " ")))
	}
	if p.Uses("service") {
		return
	}
	for _, line := range d.unread {
		d.warn("allow those that the service needs"+orService, "%v names a file that is missing or cannot be read from here, so the profile may drop its variables unnamed", line)
	}
	if d.has("PAMName") {
		d.warn("allow those that the service needs"+orService, "PAMName= gives %s a session's variables, such as XDG_RUNTIME_DIR, which profile %s may drop unnamed", cli.Printable(d.names[0]), p.name)
	}
}

// warnOfReferences finds the variables of a command that are looked up on the side of hermex that lacks them.
func (d *draft) warnOfReferences(c *command, p *profile) {
	bySystemd, byProgram := c.references()
	for _, name := range slices.Sorted(slices.Values(byProgram)) {
		if _, dropped := slices.BinarySearch(p.dropped, name); dropped && (!p.Uses("service") || len(p.surprises([]string{name})) == 0) {
			d.warn("allow it, or a shell finds it empty", "%v leaves $%s to its program, and profile %s drops that variable", c.setting, name, p.name)
		}
	}
	for _, name := range bySystemd {
		if _, inUnit := d.variables[name]; !inUnit && name != "PATH" && p.gives[name] {
			d.warn("let the program read the variable itself; in a shell's script, write $$"+name,
				"%v has systemd fill in %s, which only profile %s gives, so it is empty there", c.setting, name, p.name)
		}
	}
}

// ownNames returns the variables for which the profile has a value of its own.
func (p *profile) ownNames() map[string]bool {
	names := map[string]bool{}
	for _, d := range policy.Decide(&p.Profile.Profile, policy.Input{}).Decisions {
		names[d.Name] = d.Action == policy.Set
	}
	for name := range p.Secrets {
		names[name] = true
	}
	return names
}
