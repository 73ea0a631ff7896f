package unit

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// auditRecord looks for what keeps a step from writing the profile's record. Nothing would start then.
func auditRecord(f *findings, m *machine, s *service, e *environment, c *command, p *profile) {
	if !p.records() || s.user {
		return
	}
	const inLogs = `add LogsDirectory=NAME in a drop-in, and set record = "/var/log/NAME/record.jsonl" in the profile`
	folder, named := recordFolder(m, &s.hardening, e, c, p)
	switch key := s.closes(folder); {
	case named && slices.ContainsFunc(s.commands, func(other command) bool { return s.asRoot(&other) != s.asRoot(c) }):
		f.doom("do without record, or without the prefixes + and !", "the record of profile %s belongs to one user, and only some of the steps run as root", p.name)
	case folder == "":
		f.doom(inLogs, "the service's user has no known home for the record of profile %s", p.name)
	case key != "" && !c.has("+"):
		f.doom(inLogs, "%s= keeps the service from writing the record of profile %s to %s", key, p.name, cli.Printable(folder))
	case depth(s.writtenFolders(), folder) > 0:
	case !s.asRoot(c) && !cli.Within("/home", folder):
		f.doom(inLogs+"; or add the folder to ReadWritePaths=, if it is that user's", "the service's user may be unable to write the record of profile %s to %s", p.name, cli.Printable(folder))
	case named && m.showsFiles():
		if _, err := os.Stat(m.root.Host(folder)); os.IsNotExist(err) {
			f.doom("create it, or "+inLogs, "the folder %s for the record of profile %s does not exist", cli.Printable(folder), p.name)
		}
	}
}

// recordFolder is "" if it depends on a home that is not known. named tells a file from record = true.
func recordFolder(m *machine, h *hardening, e *environment, c *command, p *profile) (folder string, named bool) {
	file, named := p.Keys()["record"].(string)
	home := e.values["HOME"]
	if home == "/" || home == "" && !named { // the first stands for the one that systemd sets; ~ needs that variable
		home = m.home(h)
	}
	switch state := e.values["XDG_STATE_HOME"]; {
	case path.IsAbs(file):
		return path.Dir(file), true
	case !named && h.asRoot(c) && h.switchesUser():
		return "/root/.local/state/hermex/records", false
	case !path.IsAbs(home):
		return "", named
	case named:
		return path.Dir(path.Join(home, strings.TrimPrefix(file, "~"))), true
	case path.IsAbs(state):
		return path.Join(state, "hermex/records"), false
	}
	return path.Join(home, ".local/state/hermex/records"), false
}
