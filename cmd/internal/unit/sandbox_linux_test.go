package unit

import (
	"strings"
	"testing"
)

func TestHardeningThatAProfileClashesWith(t *testing.T) {
	const (
		hide    = "hide = ['/srv']"
		hosts   = "secrets.A = { file = '/key', hosts = ['example.org'] }"
		ambient = "User=a\nAmbientCapabilities=CAP_DAC_READ_SEARCH"
		void    = "refused: cannot wrap a.service: AmbientCapabilities= would have no effect"
		owners  = "for a.service, profile default protects its paths and the files of its secrets in a user namespace, where the files and connections of other users"
	)
	for _, c := range []struct{ unit, profile, want string }{
		{ambient, "", ""},
		{ambient, hide, void},
		{ambient, hosts, void},
		{ambient + " cap_sys_admin", hide, ""},
		{ambient + " CAP_SYS_ADMIN\nAmbientCapabilities=~CAP_SYS_ADMIN", hide, void},
		{ambient + " CAP_SYS_ADMIN\nCapabilityBoundingSet=CAP_DAC_READ_SEARCH", hide, void},
		{ambient + " CAP_SYS_ADMIN\nCapabilityBoundingSet=~CAP_CHOWN", hide, ""},
		{ambient + "\nAmbientCapabilities=", hide, owners},
		{"User=a\nCapabilityBoundingSet=CAP_CHOWN\nPrivateUsers=yes", hide, ""},
		{"User=a", "", ""},
		{"User=a", hide, owners},
		{"User=a", hosts, owners},
		{"User=a\nAmbientCapabilities=CAP_SYS_ADMIN", hide, ""},
		{"CapabilityBoundingSet=CAP_CHOWN", hide, "refused: cannot wrap a.service: with this CapabilityBoundingSet="},
		{"CapabilityBoundingSet=", hide, "refused: cannot wrap a.service: with this CapabilityBoundingSet="},
		{"CapabilityBoundingSet=", "", ""},
		{"CapabilityBoundingSet=\nCapabilityBoundingSet=~", hide, ""},
		{ambient + " CAP_SYS_ADMIN\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallFilter=@mount @sandbox", hide, "SystemCallFilter= forbids the call"},
		{ambient + " CAP_SYS_ADMIN\nSystemCallFilter=@system-service\nSystemCallFilter=~@privileged\nSystemCallFilter=@mount @sandbox capset", hide, ""},
		{"RestrictAddressFamilies=AF_UNIX", hosts, "RestrictAddressFamilies= keeps"},
		{"RestrictAddressFamilies=AF_UNIX AF_INET", hosts, ""},
		{"RestrictAddressFamilies=~AF_PACKET", hosts, ""},
		{"CapabilityBoundingSet=~CAP_SYS_ADMIN", hide, "with this CapabilityBoundingSet="},
		{"CapabilityBoundingSet=CAP_CHOWN CAP_SYS_ADMIN", hide, ""},
		{"SystemCallFilter=@system-service", hide, "SystemCallFilter= may forbid"},
		{"SystemCallFilter=@system-service\nSystemCallFilter=@mount @sandbox", hide, ""},
		{"SystemCallFilter=@system-service @mount @sandbox\nSystemCallFilter=~@mount", hide, "SystemCallFilter= may forbid"},
		{"SystemCallFilter=~@ipc", "redact = true", "SystemCallFilter=~@ipc forbids"},
		{"SystemCallFilter=~@ipc\nSystemCallFilter=pipe2", "redact = true", ""},
		{"ProtectSystem=strict", hide, ""},
		{"ProtectSystem=full", hosts, ""},
		{"ProtectSystem=strict", hosts, "ProtectSystem= leaves no"},
		{"ProtectSystem=strict", "home = 'scratch'", "ProtectSystem= leaves no"},
		{"ProtectSystem=strict\nReadWritePaths=-/tmp", hosts, ""},
		{"ProtectSystem=strict\nBindPaths=/srv/temp:/tmp", hosts, ""},
		{"ProtectSystem=strict\nEnvironment=TMPDIR=/run/a", "home = 'scratch'", ""},
		{"ReadOnlyPaths=/\nReadWritePaths=/srv", hosts, "ReadOnlyPaths= leaves no"},
		{"ReadOnlyPaths=/\nReadWritePaths=/tmp", hosts, ""},
		{"IPAddressDeny=any", hide, ""},
		{"IPAddressDeny=any", hosts, "IPAddressDeny= keeps"},
		{"IPAddressDeny=any\nIPAddressAllow=localhost", hosts, ""},
		{"IPAddressDeny=any\nIPAddressAllow=127.0.0.53", hosts, "IPAddressDeny= keeps"},
		{"RestrictNamespaces=~user", hide, ""},
	} {
		_, got := wrap(t, "a", map[string]string{
			"a.service": quiet + c.unit + "\nExecStart=/bin/sh", "m.toml": "[profiles.default]\nallow = ['HOME', 'USER', 'LOGNAME', 'TMPDIR']\n" + c.profile,
		}, Options{})
		got = strings.TrimPrefix(got, "the service's user may be unable to read the manifest m.toml\n")
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%q under %q: %s", c.unit, c.profile, got)
		}
	}
}

func TestALentCapabilityKeepsTheShieldUp(t *testing.T) {
	for profile, want := range map[string]string{"hide = ['/srv']": "ExecStart=H --shield required -- /a", "": "ExecStart=H -- /a"} {
		got, _ := wrap(t, "a", map[string]string{
			"a.service": quiet + "User=a\nAmbientCapabilities=CAP_SYS_ADMIN\nExecStart=/a", "m.toml": "[profiles.default]\n" + profile,
		}, Options{})
		if got != want {
			t.Errorf("%q: %s", profile, got)
		}
	}
}
