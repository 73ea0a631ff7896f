package unit

import (
	"strings"
	"testing"
)

func TestWhatRecordNestedAndOptionalClashWith(t *testing.T) {
	const (
		inLogs, inState = "record = '/var/log/a/record.jsonl'", "record = true"
		logs            = "LogsDirectory=a"
		ownUsers        = "PrivateUsers=yes\n"
		token           = "secrets.A = { credential = 'token', optional = true }"
	)
	// Each unit gets that text, and is wrapped without a word once it has the fix.
	for _, c := range []struct{ unit, profile, want, fix string }{
		{"Type=forking", inState, "refused: cannot wrap a.service: Type=forking cannot go with the record", "Type=exec"},
		{"RestrictNamespaces=yes", inState, "hides its record", "RestrictNamespaces=user mnt"},
		{"", inLogs, "/var/log/a for the record of profile default does not exist", logs},
		{ownUsers + "DynamicUser=yes", inLogs, "DynamicUser= keeps", logs},
		{ownUsers + "DynamicUser=yes", inState, "no known home", "StateDirectory=a\nEnvironment=HOME=/var/lib/a"},
		{ownUsers + "User=a", inLogs, "may be unable to write the record", "ReadWritePaths=/var/log/a"},
		{"DynamicUser=yes\n" + logs, inLogs, "seem to be nobody's", "AmbientCapabilities=CAP_SYS_ADMIN"},
		{"ProtectSystem=strict", inLogs, "ProtectSystem= keeps", logs},
		{"ReadOnlyPaths=/var", inLogs, "ReadOnlyPaths= keeps", logs},
		{"TemporaryFileSystem=/var", inLogs, "TemporaryFileSystem= keeps", logs},
		{"ProtectHome=read-only", inState, "ProtectHome= keeps", "StateDirectory=a\nEnvironment=XDG_STATE_HOME=/var/lib/a"},
		{"PrivateTmp=yes", "record = '/tmp/record'", "PrivateTmp= keeps", "PrivateTmp=no\nReadWritePaths=/tmp"},
		{"", "record = '~/record'", "no known home", "Environment=HOME=/etc"},
		{ownUsers + "User=a\nExecStartPre=+/a\n" + logs, inLogs, "only some of the steps", "ExecStartPre=\nExecStartPre=/a"},
		{"RestrictNamespaces=user mnt", "nested = true", "warning: RestrictNamespaces= still forbids", "RestrictNamespaces=no"},
		{"LoadCredential=token:/absent", token, "is optional, but", "LoadCredential=\nImportCredential=token"},
	} {
		if _, said := onSystem(t, c.unit, c.profile); !strings.Contains(said, c.want) {
			t.Errorf("%q under %q: %s", c.unit, c.profile, said)
		}
		if _, said := onSystem(t, c.unit+"\n"+c.fix, c.profile); said != "" {
			t.Errorf("%q with %q: %s", c.unit, c.fix, said)
		}
	}
}

func TestAnAbsentOptionalSecretGetsNoWarning(t *testing.T) {
	for _, source := range []string{"file = '/absent'", "env_file = '/absent'", "credential = 'absent'", "env = 'ABSENT'"} {
		if _, said := onSystem(t, "", "secrets.A = { "+source+" }"); said == "" {
			t.Error("nothing is said of the required", source)
		}
		if _, said := onSystem(t, "", "secrets.A = { optional = true, "+source+" }"); said != "" {
			t.Error(source, said)
		}
	}
}

func TestARecordLeavesTheChildrenThatSystemdSpares(t *testing.T) {
	if text, said := onSystem(t, "KillMode=process\nNoNewPrivileges=yes", "record = true"); !strings.Contains(text, "--leftovers keep") {
		t.Error(text, said)
	}
}
