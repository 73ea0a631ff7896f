package unit

import (
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// flagsFor returns the flags of `hermex run` for one step: the operator's, and what the unit needs beside them.
func flagsFor(s *service, e *environment, step string, given *profile, operators []string) []string {
	flags := slices.Clone(operators)
	allow := func(names []string) {
		for _, name := range names {
			flags = append(flags, "--allow", name)
		}
	}
	if len(given.missing(s.offered()...)) > 0 {
		if given.unnamed && given.Name == "default" {
			flags = append(flags, "--profile", "default") // naming any profile would put it aside
		}
		flags = append(flags, "--profile", "systemd")
	} else {
		allow(given.missing(s.told(step)...))
		if !given.Uses("systemd") { // finding these out means reading every unit
			allow(given.missing(s.triggers()...))
		}
	}
	if step != "ExecStart" && given.isShielded() {
		flags = append(flags, "--"+cli.MaySignal)
	}
	if given.Uses("service") {
		allow(given.surprises(given.drops(e.declared())))
	}
	if s.user && s.hasBusName() {
		allow(given.missing("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"))
	}
	if _, own := e.values["PATH"]; own && len(given.Path) > 0 && !given.InheritPath && !slices.Contains(flags, "--inherit-path=false") {
		flags = append(flags, "--inherit-path")
	}
	if !isOff(s.value("IgnoreSIGPIPE")) && !slices.Contains(given.IgnoreSignal, "PIPE") {
		flags = append(flags, "--ignore-signal", "PIPE") // Go's runtime loses the inherited one
	}
	if leftovers := leftoversFor(s, step, given); leftovers != "" {
		flags = append(flags, "--leftovers", leftovers)
	}
	if lendsSysAdmin(&s.section, given) && !slices.Contains(flags, "--shield") {
		flags = append(flags, "--shield", "required")
	}
	// A user's manager can read no more than the service can.
	loads := !s.user && len(cli.LoadableFiles(given.Profile)) > 0
	if loads {
		flags = append(flags, "--"+cli.ViaCredentials)
	}
	if !getsCredentials(step) && (loads || len(given.credentials()) > 0) {
		flags = append(flags, "--"+cli.OptionalCredentials)
	}
	return flags
}

// getsCredentials reports whether systemd sets up a step's credentials. For the other steps that depends on its version.
func getsCredentials(step string) bool { return strings.HasPrefix(step, "ExecStart") }

// leftoversFor keeps hermex from ending what systemd would let a step leave running.
func leftoversFor(s *service, step string, p *profile) string {
	switch {
	case p.Leftovers != "":
	case step == "ExecStart" && s.value("Type") == "forking":
		return "keep"
	case !p.stays():
	case step == "ExecStart" && s.value("ExitType") == "cgroup":
		return "wait"
	case p.canKeep() && (s.sparesChildren() || step == "ExecStart" && s.has("RemainAfterExit") || step == "ExecStartPost" || step == "ExecReload"):
		return "keep"
	}
	return ""
}

// lendsSysAdmin reports whether the unit gives hermex that capability for a profile's paths. The
// shield then has to stay up, or the program would get it once the profile loses its paths.
func lendsSysAdmin(s *section, p *profile) bool {
	return cli.HasPaths(p.Profile) && p.Shield != "off" && (s.holds("AmbientCapabilities", sysAdmin) || s.lastSays("CapabilityBoundingSet", sysAdmin) == added)
}

// allowFrom returns the flags with which a step finds the other names when it starts, as systemd is to read them.
func allowFrom(h *hardening, c *command) (words []string) {
	for _, line := range h.list("EnvironmentFile") {
		file := strings.TrimPrefix(line.value, "-")
		if words = append(words, "--"+cli.AllowFrom, c.inert(file)); h.hides(file) != "" {
			return []string{"--" + cli.AllowFrom, cli.AllNames}
		}
	}
	if h.user || h.has("PAMName") {
		return []string{"--" + cli.AllowFrom, cli.AllNames}
	}
	return words
}
