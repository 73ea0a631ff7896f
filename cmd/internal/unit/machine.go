package unit

import (
	"os"
	"os/user"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A machine is the one on which the service is to run, as far as it can be seen from here.
type machine struct {
	root     Root
	launcher string
	search   []string // empty for systemd's default
	foreign  bool     // the units are another system's, as in a Nix build, and so are the files
	early    bool     // most files are not there yet
}

func (m *machine) isThisOne() bool { return m.root == "" && !m.foreign }

func (m *machine) showsFiles() bool { return !m.foreign && !m.early }

// searchPath is where systemd looks for a bare name. That is built into it, and is never the unit's PATH.
func (m *machine) searchPath() []string {
	const nixOS = "/run/current-system/systemd/bin"
	if len(m.search) > 0 {
		return m.search
	}
	if _, err := os.Stat(m.root.Host(nixOS)); err == nil {
		return []string{nixOS}
	}
	return []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
}

// proxy returns the hermex-proxy that the launcher would start, and whether that exists.
func (m *machine) proxy() (file string, found bool) {
	launcher := m.launcher
	if target, err := filepath.EvalSymlinks(launcher); err == nil && m.root == "" {
		launcher = target
	}
	folders := []string{path.Dir(launcher), "/usr/local/bin", "/usr/bin", "/run/current-system/sw/bin"}
	if slices.Contains(folders[1:], folders[0]) {
		folders = folders[1:]
	}
	// Units from another place, or a hermex that is still to be installed, say nothing of the files.
	known := (!m.foreign || m.root != "") && m.root.isProgram(m.launcher)
	for _, folder := range folders {
		if file := path.Join(folder, "hermex-proxy"); known && m.root.isProgram(file) {
			return file, true
		}
	}
	return path.Join(path.Dir(launcher), "hermex-proxy"), !known
}

// firstOpenPort is the lowest that needs no capability.
func (m *machine) firstOpenPort() int {
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_unprivileged_port_start")
	if port, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && m.isThisOne() {
		return port
	}
	return 1024
}

// home is that of the service's user, or "" if it is not known.
func (m *machine) home(h *hardening) string {
	if !h.switchesUser() {
		return "/root"
	}
	if account, err := user.Lookup(h.value("User")); err == nil && m.isThisOne() && account.HomeDir != "/" {
		return account.HomeDir
	}
	return ""
}
