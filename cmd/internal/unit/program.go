package unit

import (
	"path"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// findProgram returns the file that systemd would execute, with its specifiers.
func findProgram(f *findings, m *machine, s *section, c *command) (string, error) {
	name, known := withoutSpecifiers(c.program)
	switch {
	case c.has("|"):
		return "", cli.Errorf("in a drop-in, start the shell by its path, with -c", "%v: the prefix | leaves the choice of the program to the user's shell", c.setting)
	case strings.HasPrefix(name, "/") || c.startsWithFolder():
		if known && !c.has("-") && !m.early && !m.root.isProgram(name) {
			f.warn("correct it, unless it appears later", "%v: its program is not on this machine", c.setting)
		}
		return c.program, nil
	case !known:
		return "", cli.Errorf("give its full path in a drop-in", "%v: a specifier decides which program systemd looks for", c.setting)
	}
	var folders []string
	for _, line := range s.list("ExecSearchPath") {
		folders = append(folders, strings.Split(line.value, ":")...)
	}
	if len(folders) == 0 {
		for _, folder := range m.searchPath() {
			folders = append(folders, escapeSpecifiers(folder))
		}
	}
	for _, written := range folders {
		folder, known := withoutSpecifiers(written)
		if !known {
			return "", cli.Errorf("give its full path in a drop-in", "%v: a specifier in ExecSearchPath= decides which program systemd finds", c.setting)
		}
		if path.IsAbs(folder) && m.root.isProgram(path.Join(folder, name)) {
			return path.Join(written, c.program), nil
		}
	}
	return "", cli.Errorf("install it, or give its full path in a drop-in", "%v: systemd would not find %s in %s", c.setting, cli.Word(name), cli.Printable(strings.Join(folders, ":")))
}

// checkListed refuses a step that the profile's commands would refuse at each start.
func checkListed(c *command, p *profile) error {
	name, known := withoutSpecifiers(path.Base(c.program))
	if !known || len(p.Commands) == 0 || slices.ContainsFunc(p.Commands, func(listed string) bool { return path.Base(listed) == name }) {
		return nil
	}
	return cli.Errorf("add it to the profile's commands", "%v: %s is not among the commands of profile %s", c.setting, cli.Word(name), p.name)
}
