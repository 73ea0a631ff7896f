package unit

import (
	"slices"
	"strings"
)

// This file works out what a service needs of hermex, whatever the profile is.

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
func (s *service) offered() []string {
	names, _ := s.promised()
	if s.has("NotifyAccess") || s.has("FileDescriptorStoreMax") {
		names = append(names, "NOTIFY_SOCKET")
	}
	if s.hasSocket() || s.has("OpenFile") || s.has("FileDescriptorStoreMax") {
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

func (s *service) sparesChildren() bool {
	return s.value("KillMode") == "process" || s.value("KillMode") == "none"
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

// credentials returns the names and patterns of those that the unit itself asks for.
func (s *service) credentials() (names []string) {
	for _, key := range []string{"LoadCredential", "LoadCredentialEncrypted", "SetCredential", "SetCredentialEncrypted", "ImportCredential"} {
		for _, line := range s.list(key) {
			name, _, _ := strings.Cut(line.value, ":")
			names = append(names, name)
		}
	}
	return names
}

func (s *service) hasBusName() bool { return s.value("Type") == "dbus" || s.has("BusName") }
