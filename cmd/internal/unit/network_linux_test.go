package unit

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// onSystem wraps a declared service of a system that has those programs. It returns the drop-in, and all that is said, with the hints.
func onSystem(t *testing.T, settings, profile string, programs ...string) (text, said string) {
	t.Helper()
	root := t.TempDir()
	files := map[string]string{
		"/etc/systemd/system/a.service": quiet + "ExecStart=/a\n" + settings,
		cli.SystemManifest:              "[profiles.default]\nuse = ['service']\n" + profile,
	}
	for _, program := range append(programs, "/a", "/key", "/usr/bin/hermex") {
		files[program] = ""
	}
	for file, text := range files {
		if os.MkdirAll(filepath.Dir(root+file), 0o755) != nil || os.WriteFile(root+file, []byte(text), 0o755) != nil {
			t.Fatal("cannot write", file)
		}
	}
	text, warnings, err := DropIn("a", Options{Root: Root(root), Launcher: "/usr/bin/hermex", Declared: true})
	for _, w := range warnings {
		said += "warning: " + w.Message + "; " + w.Hint + "\n"
	}
	if err != nil {
		said = "refused: " + cli.AsError(err).Message + "; " + cli.AsError(err).Hint + "\n"
	}
	return text, said
}

func TestWhatANetworkClashesWith(t *testing.T) {
	const (
		host, nowhere = "network = ['example.org:22']", "network = []"
		served        = nowhere + "\npublish = [8080]"
		low           = nowhere + "\npublish = [8080, 80]"
		stops         = "\nExecStop=/a"
	)
	// Each unit is refused with that text, and is wrapped without a word once it has the fix.
	for _, c := range []struct{ unit, profile, want, fix string }{
		{"Type=forking", nowhere, "Type=forking cannot go with the network", "Type=exec"},
		{"KillMode=process\nNoNewPrivileges=yes", nowhere, "do without network", "KillMode=mixed"},
		{"RemainAfterExit=yes", nowhere, `leftovers = "end"`, "RemainAfterExit=no"},
		{"BusName=org.example.A", nowhere, `add "/run/dbus"`, "BusName="},
		{"PrivateNetwork=yes", host, "PrivateNetwork=no", "PrivateNetwork=no"},
		{"PrivateNetwork=yes", served, "PrivateNetwork=no", "PrivateNetwork=no"},
		{"RestrictNamespaces=yes", nowhere, ": RestrictNamespaces=user mnt net\n", "RestrictNamespaces=user mnt net"},
		{"RestrictNamespaces=user mnt", nowhere, "RestrictNamespaces=", "RestrictNamespaces=net"},
		{"RestrictNamespaces=~net", nowhere, "RestrictNamespaces=", "RestrictNamespaces=user mnt net"},
		{"RestrictNamespaces=mnt net\nUser=a", nowhere, "RestrictNamespaces=", "User="},
		{"RestrictAddressFamilies=AF_INET AF_UNIX", nowhere, ": RestrictAddressFamilies=AF_NETLINK\n", "RestrictAddressFamilies=AF_NETLINK"},
		{"RestrictAddressFamilies=none", nowhere, "=AF_INET AF_NETLINK\n", "RestrictAddressFamilies=AF_INET AF_NETLINK"},
		{"SystemCallFilter=@system-service\nSystemCallFilter=~ @privileged @ipc", nowhere, "=@mount @sandbox capset pipe2\n", "SystemCallFilter=@mount @sandbox capset pipe2"},
		{"SystemCallFilter=~setns\nRestrictNamespaces=on", nowhere, "RestrictNamespaces=user mnt net, SystemCallFilter=setns\n", "SystemCallFilter=setns\nRestrictNamespaces=no"},
		{"RestrictNetworkInterfaces=eth0", host, "RestrictNetworkInterfaces=lo", "RestrictNetworkInterfaces=lo"},
		{"SocketBindDeny=any", host, ": SocketBindAllow=udp:53, SocketBindAllow=tcp:22\n", "SocketBindAllow=ipv4:20-60"},
		{"SocketBindDeny=tcp", "network = ['[2001:db8::5]']", ": SocketBindAllow=tcp:80, SocketBindAllow=tcp:443\n", "SocketBindAllow=80\nSocketBindAllow=tcp:443"},
		{"SocketBindDeny=8000-9000", served, ": SocketBindAllow=tcp:8080\n", "SocketBindAllow=tcp:8080"},
		{"IPAddressDeny=any\nIPAddressAllow=localhost", host, "198.18.0.0/15", "IPAddressAllow=198.18.0.0/15"},
		{"IPAddressDeny=127.0.0.0/8", served, "IPAddressAllow=localhost", "IPAddressAllow=localhost"},
		{"TasksMax=15", nowhere, "TasksMax=", "TasksMax=16"},
		{"LimitNPROC=16" + stops, nowhere, "LimitNPROC=", "LimitNPROC=24"},
		{"CapabilityBoundingSet=CAP_SYS_ADMIN", nowhere, "CAP_SETFCAP", "CapabilityBoundingSet=CAP_SETFCAP"},
		{"User=a\nAmbientCapabilities=CAP_CHOWN", nowhere, "in which profile default has its network", "AmbientCapabilities=CAP_SYS_ADMIN"},
		{"User=a", low, "may not publish port 80", "User="},
		{"CapabilityBoundingSet=~CAP_NET_RAW", low, "may not publish port 80", "CapabilityBoundingSet=CAP_NET_RAW"},
		{"PrivateUsers=yes" + stops, nowhere, "PrivateUsers=no", "Type=oneshot"},
		{"PrivatePIDs=yes" + stops, nowhere, "PrivatePIDs=no", "PrivatePIDs=no"},
		{"User=a\nExecStart=\nExecStart=+/a" + stops, nowhere, "only the main process runs as root", "ExecStop=\nExecStop=+/a"},
	} {
		if _, said := onSystem(t, c.unit, c.profile, "/usr/bin/hermex-proxy"); !strings.HasPrefix(said, "refused") || !strings.Contains(said, c.want) || strings.Contains(said, "paths") {
			t.Errorf("%q under %q: %s", c.unit, c.profile, said)
		}
		if _, said := onSystem(t, c.unit+"\n"+c.fix, c.profile, "/usr/bin/hermex-proxy"); said != "" {
			t.Errorf("%q with %q: %s", c.unit, c.fix, said)
		}
	}
	for settings, profile := range map[string]string{
		"PrivateNetwork=yes\nIPAddressDeny=any\nRestrictNetworkInterfaces=~lo": nowhere,
		"SocketBindDeny=ipv6\nRestrictNamespaces=~user\nProtectSystem=strict":  host,
		"RestrictNamespaces=yes\nExecStart=\nExecStart=+/a":                    low,
		"RemainAfterExit=yes": nowhere + "\nleftovers = 'end'",
		"Type=dbus":           nowhere + "\nwritable = ['/run/dbus']",
	} {
		if _, said := onSystem(t, settings, profile, "/usr/bin/hermex-proxy"); said != "" {
			t.Errorf("%q under %q: %s", settings, profile, said)
		}
	}
}

func TestTheStepsOfAServiceWithANetwork(t *testing.T) {
	text, said := onSystem(t, "NoExecPaths=/\nExecStartPost=/a", "network = []\nsecrets.A = { file = '/key', hosts = ['example.org'] }", "/usr/local/bin/hermex-proxy")
	if !strings.Contains(text, "ExecPaths=/usr/local/bin/hermex-proxy\n") || !strings.Contains(said, "its stand-ins do not work") {
		t.Error(text, said)
	}
	if text, _ = onSystem(t, "ExecReload=/a", "network = []", "/usr/bin/hermex-proxy"); !strings.Contains(text, "ExecReload=/usr/bin/hermex run --may-signal -- /a\n") {
		t.Error(text)
	}
	if _, said = onSystem(t, "", "network = []"); !strings.Contains(said, "needs /usr/bin/hermex-proxy, which is missing") {
		t.Error(said)
	}
}
