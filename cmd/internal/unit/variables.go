package unit

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

// readVariables returns those that the unit gives its programs, as far as its files tell.
func (d *draft) readVariables() map[string]string {
	variables := map[string]string{}
	if d.user || d.has("User") || d.has("DynamicUser") {
		variables["HOME"], variables["USER"], variables["LOGNAME"] = "/", "user", "user"
	}
	if d.user {
		variables["XDG_RUNTIME_DIR"] = "/"
	}
	for _, name := range d.words("PassEnvironment") {
		variables[name] = "passed"
	}
	if d.has("ExecSearchPath") {
		variables["PATH"] = d.value("ExecSearchPath")
	}
	entries := d.words("Environment")
	for _, line := range d.list("EnvironmentFile") {
		entries = append(entries, d.readEnvironmentFile(line)...)
	}
	for _, entry := range entries {
		if name, value, assigns := strings.Cut(entry, "="); assigns && isName(name) {
			variables[name] = value
		}
	}
	for _, entry := range d.words("UnsetEnvironment") {
		if name, value, exact := strings.Cut(entry, "="); !exact || variables[name] == value {
			delete(variables, name)
		}
	}
	return variables
}

func (d *draft) readEnvironmentFile(line setting) (entries []string) {
	pattern, optional := strings.CutPrefix(line.value, "-")
	pattern, known := withoutSpecifiers(pattern)
	files, _ := filepath.Glob(pattern) // a bad pattern matches nothing
	unread := !known || len(files) == 0 && !optional
	for _, file := range files {
		var text string
		info, err := os.Stat(file)
		if err == nil && info.Mode().IsRegular() { // a pipe would be used up
			text, err = readFile(file)
		}
		entries, unread = append(entries, environmentEntries(text)...), unread || err != nil
	}
	if unread {
		d.warn("allow those that the service needs", "%v cannot be read from here, so the profile may drop its variables unnamed", line)
	}
	return entries
}

// environmentEntries reads an EnvironmentFile=. It follows quotes and backslashes to the end of each
// value, since a line of a key in PEM form would otherwise be shown as a name.
func environmentEntries(text string) (entries []string) {
	for text != "" {
		text = strings.TrimLeft(text, " \t\r\n\ufeff")
		end := strings.IndexAny(text, "=\n")
		if end < 0 {
			break
		}
		if text[0] == '#' || text[0] == ';' || text[end] == '\n' {
			_, text, _ = strings.Cut(text, "\n")
			continue
		}
		name := strings.TrimRight(text[:end], blanks)
		var value string
		value, text = environmentValue(strings.TrimLeft(text[end+1:], blanks))
		entries = append(entries, name+"="+value)
	}
	return entries
}

func environmentValue(text string) (value, rest string) {
	var read strings.Builder
	var quote byte
	bare := false // a quote after unquoted text means itself
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(text):
			i++
			read.WriteByte(text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && c == '\n':
			return strings.TrimSpace(read.String()), text[i:]
		case quote == 0 && !bare && (c == '"' || c == '\''):
			quote = c
		default:
			bare = bare || quote == 0 && c != ' ' && c != '\t'
			read.WriteByte(c)
		}
	}
	return strings.TrimSpace(read.String()), ""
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

func (d *draft) warnOfDropped(p *profile) {
	if names := p.surprises(slices.Concat(p.dropped, p.missing(d.folders()...))); len(names) > 0 {
		d.warn("allow those that its programs read, and deny the others to end this warning",
			"profile %s drops these variables of %s: %s", p.name, cli.Printable(d.names[0]), cli.Printable(strings.Join(names, " ")))
	}
	if value, set := d.variables["LC_ALL"]; set && p.Locale != policy.Inherit && p.Locale != value && value != "C" {
		d.warn("choose it with the profile's locale", "profile %s replaces the LC_ALL of %s", p.name, cli.Printable(d.names[0]))
	}
}

// warnOfReferences finds the variables of a command that are looked up on the side of hermex that lacks them.
func (d *draft) warnOfReferences(c *command, p *profile) {
	bySystemd, byProgram := c.references()
	for _, name := range slices.Sorted(slices.Values(byProgram)) {
		if _, dropped := slices.BinarySearch(p.dropped, name); dropped {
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
