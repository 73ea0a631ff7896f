package unit

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// auditPaths looks for what the unit is declared to use, and the profile's rules for paths take away.
func auditPaths(f *findings, m *machine, s *service, c *command, p *profile) error {
	if !cli.HasPaths(p.Profile) || s.user || c.key != "ExecStart" {
		return nil
	}
	v := roughView{p.Keys(), m.home(&s.hardening), cmp.Or(p.Dir, strings.TrimPrefix(s.value("WorkingDirectory"), "-"), "/")}
	hides := func(file string) bool { key, _ := v.ruleFor(file); return key == "hide" }
	show := func(file string) string { return `add "` + file + `" to the profile's read_only` }
	switch promised, key := s.promised(); {
	case strings.HasPrefix(p.Home, "private") && (v.workspace == "/" || v.workspace == "~" || v.workspace == v.home):
		return cli.Errorf("give the unit a WorkingDirectory= that is neither its home nor above it", "profile %s has a private home, and the service has no workspace", p.name)
	case s.hasBusName() && hides("/run/dbus/system_bus_socket"):
		return cli.Errorf(show("/run/dbus"), "the service needs the system bus, which profile %s hides", p.name)
	case promised != nil && !p.stays() && hides("/run/systemd/notify"):
		return cli.Errorf(show("/run/systemd/notify"), "%s needs systemd's socket, which profile %s hides", key, p.name)
	case path.Base(c.program) == "sshd" && hides(v.home+"/.ssh/authorized_keys"):
		return cli.Errorf("use the profile service, with rules of your own", "profile %s hides ~/.ssh, so sshd would let nobody in by that account's keys", p.name)
	}
	folder := "/run/credentials/" + strings.Replace(s.names[0], "@.", "@*.", 1)
	if slices.ContainsFunc(s.credentials(), func(name string) bool { return !slices.Contains(p.credentials(), name) }) && hides(folder) {
		f.doom(show(folder), "profile %s hides the credentials that the unit loads", p.name)
	}
	for _, folder := range s.writtenFolders() {
		if key, exact := v.ruleFor(folder); key != "writable" && !exact {
			f.doom(`add it to the profile's writable, or to its `+key+` if that is meant`, "the unit lets the service write to %s, and profile %s does not", cli.Printable(folder), p.name)
		}
	}
	return nil
}

// A roughView applies rules to names alone. The files may be another system's, or not yet mounted.
type roughView struct {
	keys            map[string]any
	home, workspace string
}

// ruleFor returns the key of the most specific rule for a path, and whether that spells it out. Of equals it takes the mildest.
func (v roughView) ruleFor(file string) (key string, exact bool) {
	for above := file; path.IsAbs(above) && above != "/"; above = path.Dir(above) {
		for _, key := range []string{"writable", "read_only", "hide"} {
			rules, _ := v.keys[key].([]string)
			for _, rule := range rules {
				if matches, _ := path.Match(v.place(rule), above); matches {
					return key, above == file && rule[0] == '/'
				}
			}
		}
	}
	return "writable", false
}

func (v roughView) place(rule string) string {
	switch rest, inHome := strings.CutPrefix(rule, "~"); {
	case path.IsAbs(rule):
		return path.Clean(rule)
	case inHome && v.home != "":
		return path.Join(v.home, rest)
	case inHome || rule == "." && cli.Within(v.workspace, v.home): // sealed keeps such a workspace read-only
		return ""
	}
	return path.Join(v.workspace, rule)
}
