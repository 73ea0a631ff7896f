package unit

import (
	"maps"
	"slices"
	"strings"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// This file works out what a service needs of hermex, and whether a profile can give it.

// promised returns the variables without which systemd would give up on the main process, and the key that asks for them.
func (s *service) promised() (names []string, key string) {
	switch {
	case s.has("WatchdogSec"):
		return []string{"NOTIFY_SOCKET", "WATCHDOG_USEC"}, "WatchdogSec="
	case strings.HasPrefix(s.value("Type"), "notify"):
		return []string{"NOTIFY_SOCKET"}, "Type=" + s.value("Type")
	}
	return nil, ""
}

// offered returns the variables of the notifications and the sockets that the service may use.
func (d *draft) offered() []string {
	names, _ := d.promised()
	if d.has("NotifyAccess") || d.has("FileDescriptorStoreMax") {
		names = append(names, "NOTIFY_SOCKET")
	}
	if d.activated || d.has("OpenFile") || d.has("FileDescriptorStoreMax") {
		names = append(names, "LISTEN_FDS", "LISTEN_PID", "LISTEN_FDNAMES")
	}
	return names
}

// folders returns the variables in which systemd names the folders that it makes for the service.
func (s *service) folders() (names []string) {
	for _, kind := range []string{"Runtime", "State", "Cache", "Logs", "Configuration"} {
		if s.value(kind+"Directory") != "" {
			names = append(names, strings.ToUpper(kind)+"_DIRECTORY")
		}
	}
	return names
}

// told returns the variables in which systemd tells a step what the unit has declared, or what has happened to it.
func (s *service) told(step string) []string {
	names := s.folders()
	if len(s.credentials()) > 0 {
		names = append(names, "CREDENTIALS_DIRECTORY")
	}
	if s.has("PIDFile") {
		names = append(names, "PIDFILE")
	}
	if s.isBesideMain(step) {
		names = append(names, "MAINPID")
	}
	if step == "ExecStopPost" {
		names = append(names, "SERVICE_RESULT", "EXIT_CODE", "EXIT_STATUS")
	}
	return names
}

// isBesideMain reports whether the main process runs during a step.
func (s *service) isBesideMain(step string) bool {
	return slices.Contains([]string{"ExecStartPost", "ExecReload", "ExecReloadPost", "ExecStop"}, step) && s.value("Type") != "oneshot"
}

// getsCredentials reports whether systemd sets up a step's credentials. For the other steps that depends on its version.
func getsCredentials(step string) bool { return strings.HasPrefix(step, "ExecStart") }

// flagsFor returns the flags of `hermex run` for one step: the operator's, and what the unit needs beside them.
func (d *draft) flagsFor(step string, given *profile) []string {
	flags := slices.Clone(d.Flags)
	if len(given.missing(d.offered()...)) > 0 {
		if given.unnamed && given.Name == "default" {
			flags = append(flags, "--profile", "default") // naming any profile would put it aside
		}
		flags = append(flags, "--profile", "systemd")
	} else {
		for _, name := range given.missing(d.told(step)...) {
			flags = append(flags, "--allow", name)
		}
		if !given.Uses("systemd") { // finding these out means reading every unit
			for _, name := range given.missing(d.triggers()...) {
				flags = append(flags, "--allow", name)
			}
		}
	}
	if step != "ExecStart" && given.isShielded() {
		flags = append(flags, "--"+cli.MaySignal)
	}
	if given.Uses("service") {
		for _, name := range given.surprises(given.drops(d.declared())) {
			flags = append(flags, "--allow", name)
		}
	}
	if d.user && (d.value("Type") == "dbus" || d.has("BusName")) {
		for _, name := range given.missing("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR") {
			flags = append(flags, "--allow", name)
		}
	}
	if _, own := d.variables["PATH"]; own && len(given.Path) > 0 && !given.InheritPath && !slices.Contains(flags, "--inherit-path=false") {
		flags = append(flags, "--inherit-path")
	}
	if !isOff(d.value("IgnoreSIGPIPE")) && !slices.Contains(given.IgnoreSignal, "PIPE") {
		flags = append(flags, "--ignore-signal", "PIPE") // Go's runtime loses the inherited one
	}
	if leftovers := d.leftovers(step, given); leftovers != "" {
		flags = append(flags, "--leftovers", leftovers)
	}
	if d.lendsSysAdmin(given) && !slices.Contains(flags, "--shield") {
		flags = append(flags, "--shield", "required")
	}
	// A user's manager can read no more than the service can.
	loads := !d.user && len(cli.LoadableFiles(given.Profile)) > 0
	if loads {
		flags = append(flags, "--"+cli.ViaCredentials)
	}
	if !getsCredentials(step) && (loads || len(given.credentials()) > 0) {
		flags = append(flags, "--"+cli.OptionalCredentials)
	}
	return flags
}

func (s *service) sparesChildren() bool {
	return s.value("KillMode") == "process" || s.value("KillMode") == "none"
}

// leftovers keeps hermex from ending what systemd would let a step leave running.
func (s *service) leftovers(step string, p *profile) string {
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

// triggers returns the variables in which systemd says why it has started the service.
func (s *service) triggers() (names []string) {
	if s.isStartedBy("OnFailure") {
		names = strings.Fields("MONITOR_SERVICE_RESULT MONITOR_EXIT_CODE MONITOR_EXIT_STATUS MONITOR_INVOCATION_ID MONITOR_UNIT")
	}
	if s.isStartedBy(".path") {
		names = append(names, "TRIGGER_UNIT", "TRIGGER_PATH")
	}
	return names
}

// credentials returns those that the profile reads by name.
func (p *profile) credentials() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Secrets)) {
		names = append(names, p.Secrets[name].Credential)
	}
	return slices.DeleteFunc(append(names, p.StdinCredential), func(name string) bool { return name == "" })
}
