package unit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

// wrap lays out files, where a text after -> makes a link, and wraps one of them. It returns the
// drop-in's settings, and the warnings or the error, without the folder's name.
func wrap(t *testing.T, name string, files map[string]string, o Options) (lines, messages string) {
	t.Helper()
	dir := t.TempDir()
	for file, text := range files {
		file = filepath.Join(dir, file)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if target, link := strings.CutPrefix(text, "->"); link {
			err = errors.Join(err, os.Symlink(target, file))
		} else {
			err = errors.Join(err, os.WriteFile(file, []byte(strings.ReplaceAll(text, "DIR/", dir+"/")), 0o755))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	manifest := dir + "/m.toml"
	if files["m.toml"] == "" {
		manifest = os.DevNull
	}
	o.Flags = append([]string{"-m", manifest}, o.Flags...)
	o.Launcher, o.UnitPath, o.SearchPath = "/opt/hermex", []string{dir + "/etc", dir}, []string{dir + "/sbin", dir + "/bin"}
	text, warnings, err := DropIn(name, o)
	for _, w := range warnings {
		messages += w.Message + "\n"
	}
	if err != nil {
		if cli.AsError(err).Hint == "" || text != "" {
			t.Errorf("no hint, or a drop-in beside: %v", err)
		}
		messages = "refused: " + cli.AsError(err).Message
	}
	for line := range strings.Lines(text) {
		if line[0] != '#' && line[0] != '[' && !strings.HasSuffix(line, "=\n") && !strings.HasPrefix(line, "Syslog") {
			lines += line
		}
	}
	short := strings.NewReplacer("/opt/hermex run -m "+manifest, "H", dir+"/", "")
	return short.Replace(strings.TrimSpace(lines)), short.Replace(messages)
}

const quiet = "[Service]\nIgnoreSIGPIPE=no\n"

func TestWhatALineBecomes(t *testing.T) {
	for _, c := range []struct{ unit, manifest, want string }{
		{`ExecStart=-+/bin/sh  -c 'a  b' "%i" $A ${B} \;`, "", `ExecStart=-+H -- /bin/sh -c 'a  b' "%i" $A ${B} \;`},
		{`ExecStart="!/opt/a b/$x" 1 ; :/opt/$x`, "", "ExecStart=!H -- \"/opt/a b/$$x\" 1\nExecStart=:H -- /opt/$x"},
		{"ExecStart=@-/bin/sh -%p x", "", "ExecStart=-H --exec-as -%p -- /bin/sh x"},
		{"ExecStart=%h/bin/x", "", "ExecStart=H -- %h/bin/x"},
		{"Environment=PATH=DIR/other\nExecStart=tool x", "", "ExecStart=H --exec-as tool -- sbin/tool x"},
		{"ExecSearchPath=/nowhere:DIR/other\nExecStart=tool", "", "ExecStart=H --exec-as tool -- other/tool"},
		{"ExecStop=/a\nExecStart=/b\nExecStart=\nExecStart=/c\nType=oneshot\nExecCondition=/d", "", "ExecCondition=H -- /d\nExecStart=H -- /c\nExecStop=H -- /a"},
		{"ExecStart=/bin/hermex run -m /dev/null x", "", "ExecStart=/bin/hermex run -m /dev/null x"},

		{"IgnoreSIGPIPE=\nExecStart=/a", "", "ExecStart=H --ignore-signal PIPE -- /a"},
		{"Type=notify-reload\nExecStart=/a", "", "ExecStart=H --profile systemd -- /a"},
		{"WatchdogSec=5\nExecStart=/a", "[profiles.default]", "ExecStart=H --profile default --profile systemd -- /a"},
		{"Type=notify\nExecStart=/a", "profiles.default.use = ['systemd']", "ExecStart=H -- /a"},
		{"Sockets=b.socket\nExecStart=/a", "", "ExecStart=H --profile systemd -- /a"},
		{"Type=forking\nExecStart=/a\nExecReload=/b", "", "ExecStart=H --leftovers keep -- /a\nExecReload=H --allow MAINPID -- /b"},
		{"StateDirectory=a\nExecStart=/a", "", "ExecStart=H --allow STATE_DIRECTORY -- /a"},
		{"Environment=PATH=/own\nExecStart=/a", "path = ['/bin']", "ExecStart=H --inherit-path -- /a"},
		{"ExecStart=/a", "path = ['/bin']", "ExecStart=H -- /a"},
		{"ExecStart=/a\nExecStartPre=/b", "profiles.default.shield = 'auto'", "ExecStartPre=H --may-signal -- /b\nExecStart=H -- /a"},
		{"KillMode=process\nExecStart=/a", "profiles.default.redact = true", "ExecStart=H --leftovers keep -- /a"},
		{"KillMode=process\nExecStart=/a", "profiles.default = { redact = true, leftovers = 'end' }", "ExecStart=H -- /a"},
		{"RemainAfterExit=yes\nExecStart=/a", "profiles.default.timeout = 5", "ExecStart=H --leftovers keep -- /a"},
		{"ExitType=cgroup\nExecStart=/a", "profiles.default.redact = true", "ExecStart=H --leftovers wait -- /a"},
		{
			"Environment=A=1 B=2 HOME=/\nPassEnvironment=C\nEnvironmentFile=-/x/%i $y\nExecStart=/a", "profiles.default = { use = ['service'], deny = ['B'] }",
			`ExecStart=H --allow A --allow C --allow-from "/x/%i $$y" -- /a`,
		},
		{"NoExecPaths=/\nExecPaths=/a\nExecStart=/a", "", "ExecStart=H -- /a\nExecPaths=/opt/hermex"},
		{"PAMName=login\nExecStart=/a", "profiles.default.use = ['service']", "ExecStart=H --allow-from all -- /a"},
		{"ProtectHome=yes\nEnvironmentFile=/root/e\nExecStart=/a", "profiles.default.use = ['service']", "ExecStart=H --allow-from all -- /a"},
		{"ExecStart=/a", `profiles.default.secrets = { A.file = "/k\nExecStart=/b", B.file = "/a b" }`, "ExecStart=H -- /a"},
		{
			"Type=oneshot\nExecStart=/a\nExecStop=/b", "[profiles.default.secrets]\nA.file = '/k%'\nB.file = '/k%'\nC.env_file = '/all'\nD.file = '~/k'",
			"ExecStart=H --via-credentials -- /a\nExecStop=H --via-credentials --optional-credentials -- /b\nLoadCredential=" + cli.CredentialFor("/k%") + ":/k%%",
		},
	} {
		files := map[string]string{"a.service": quiet + c.unit, "m.toml": c.manifest, "sbin/tool": "", "bin/tool": "", "other/tool": ""}
		if got, messages := wrap(t, "a", files, Options{}); got != c.want {
			t.Errorf("%s\ngot  %s\nwant %s\n%s", c.unit, got, c.want, messages)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	for _, c := range []struct{ unit, manifest, want string }{
		{"ExecStart=/a 'canary", "", "ExecStart= (a.service:3): a quote is not closed"},
		{"ExecStart=/a canary \\ \n b", "", "a space follows its last backslash"},
		{"ExecStart=/a canary\u00a0", "", "a space character"},
		{"ExecStart=+!/a", "", "prefixes"},
		{"ExecStart=bin/a", "", "neither a bare name nor an absolute path"},
		{"ExecStart=@/a", "", "needs a name"},
		{"ExecStart=@/a $NAME", "", "no word or several"},
		{"ExecStart=|echo canary", "", "the user's shell"},
		{"ExecStart=absent canary", "", `would not find "absent"`},
		{"ExecStart=tool-%i", "", "a specifier decides"},
		{"ExecStart=/a\nExecLater=/b", "", "not a step that hermex knows"},
		{"[Service] canary\nExecStart=/a", "", "not the head of a section"},
		{"E\x00x\x00", "", "NUL"},
		{"User=a", "", "starts no program"},
		{"RootDirectory=/srv\nExecStart=/a", "", "RootDirectory="},
		{"TasksMax=1\nExecStart=/a", "", "TasksMax="},
		{"LimitAS=512M:4G\nExecStart=/a", "", "LimitAS="},
		{"NoExecPaths=/opt/hermex\nExecStart=/a", "", "NoExecPaths="},
		{"TemporaryFileSystem=/:ro\nBindReadOnlyPaths=/dev\nExecStart=/a", "", "hides /opt/hermex"},
		{"InaccessiblePaths=-/opt\nExecStart=/a", "", "hides /opt/hermex"},
		{"Type=notify\nExecStart=/a", "profiles.default.deny = ['NOTIFY_*']", "Type=notify needs NOTIFY_SOCKET"},
		{"Type=forking\nExecStart=/a", "profiles.default.timeout = 5", "Type=forking cannot go with the timeout"},
		{"Type=forking\nExecStart=/a", "profiles.default.redact = true", "Type=forking cannot go with the redact"},
		{"Type=forking\nExecStart=/a", "profiles.default.secrets.A = { file = '/key', hosts = ['example.org'] }", "Type=forking cannot go with the hosts"},
		{"RestrictNamespaces=yes\nExecStart=/a", "profiles.default.secrets.A = { file = '/key', hosts = ['example.org'] }", "RestrictNamespaces="},
		{"RestrictNamespaces=yes\nExecStart=/a", "profiles.default.hide = ['/srv']", "RestrictNamespaces="},
		{"RestrictNamespaces=~mnt\nExecStart=/a", "profiles.default.hide = ['/srv']", "RestrictNamespaces="},
		{"RestrictNamespaces=mnt\nUser=a\nExecStart=/a", "profiles.default.hide = ['/srv']", "RestrictNamespaces="},
		{"KillMode=process\nExecStart=/a", "profiles.default.home = 'scratch'", "KillMode=process lets"},
		{"BusName=org.example.A\nExecStart=/a", "profiles.default.use = ['sealed']", "needs the system bus"},
		{"Type=notify\nExecStart=/a", "profiles.default.hide = ['/run']", "needs systemd's socket"},
		{"ExecStart=/usr/sbin/sshd", "profiles.default.use = ['sealed']", "would let nobody in"},
		{"ExecStart=/a\nExecStop=/b", "profiles.default.commands = ['a']", `"b" is not among the commands`},
	} {
		_, got := wrap(t, "a", map[string]string{"a.service": quiet + c.unit, "m.toml": c.manifest}, Options{})
		if !strings.HasPrefix(got, "refused") || !strings.Contains(got, c.want) || strings.Contains(got, "canary") {
			t.Errorf("%q: %s", c.unit, got)
		}
	}
	for _, roomy := range []string{"TasksMax=50%", "LimitAS=2G", "NoExecPaths=/\nExecPaths=/opt", "InaccessiblePaths=/opt/herm", "TemporaryFileSystem=/opt\nBindPaths=/x:/opt/hermex"} {
		if got, messages := wrap(t, "a", map[string]string{"a.service": quiet + roomy + "\nExecStart=/a"}, Options{}); got == "" {
			t.Errorf("%q: %s", roomy, messages)
		}
	}
}

func TestWhichFilesCount(t *testing.T) {
	pre := func(name string) string { return "[Service]\nExecStartPre=/" + name }
	const main, socket = quiet + "ExecStart=/main", "ExecStart=H --profile systemd -- /main"
	for _, c := range []struct {
		name  string
		files map[string]string
		want  string
	}{
		{"a", map[string]string{"a.service": main, "etc/a.service": quiet + "ExecStart=/own"}, "ExecStart=H -- /own"},
		{"a-b@c", map[string]string{
			"a-b@.service": main, "alias@.service": "->a-b@.service",
			"a-b@c.service.d/1.conf": pre("1"), "a-b@.service.d/1.conf": pre("beaten"), "a-b@.service.d/2.conf": pre("2"),
			"a-.service.d/3.conf": pre("3"), "service.d/4.conf": pre("4"), "alias@.service.d/5.conf": pre("5"),
			"a-b@.service.d/6.conf": pre("masked"), "etc/a-b@.service.d/6.conf": "->/dev/null", "a-b@.service.d/7.conf~": pre("backup"),
		}, "ExecStartPre=H -- /1\nExecStartPre=H -- /2\nExecStartPre=H -- /3\nExecStartPre=H -- /4\nExecStartPre=H -- /5\nExecStart=H -- /main"},
		{"alias.service", map[string]string{"etc/alias.service": "->../a.service", "a.service": main, "a.service.d/1.conf": pre("1")}, "ExecStartPre=H -- /1\nExecStart=H -- /main"},
		{"a", map[string]string{"a.service": main, "a.socket": "[Socket]"}, socket},
		{"a@", map[string]string{"a@.service": main, "a.socket": "[Socket]\nAccept=yes"}, socket},
		{"a", map[string]string{"a.service": main, "b.socket": "[Socket]\nService=a.service"}, socket},
		{"a", map[string]string{"a.service": main, "a.socket": "[Socket]\nService=b.service"}, "ExecStart=H -- /main"},
		{"a@", map[string]string{"a@.service": main, "b.service": main, "service.d/1.conf": "[Unit]\nOnFailure=c a@%n"}, "ExecStart=H --allow MONITOR_EXIT_CODE " +
			"--allow MONITOR_EXIT_STATUS --allow MONITOR_INVOCATION_ID --allow MONITOR_SERVICE_RESULT --allow MONITOR_UNIT -- /main"},
		{"a", map[string]string{"a.service": main, "b.path": "[Path]\nUnit=a.service"}, "ExecStart=H --allow TRIGGER_PATH --allow TRIGGER_UNIT -- /main"},
		{"a", map[string]string{"a.service": main, "etc/a.service": "->/dev/null"}, `refused: "a.service" is masked`},
		{"a.timer", nil, `refused: "a.timer" is a timer unit`},
		{"a", nil, `refused: no service "a.service" is installed`},
		{"a", map[string]string{"a.service": main, "a.service.d/zzz.conf": pre("1")}, "refused: cannot wrap a.service: ExecStartPre= (a.service.d/zzz.conf:2) would apply after"},
		{"a@", map[string]string{"a@.service": main, "a@b.service.d/1.conf": pre("1")}, `refused: cannot wrap a@.service: "a@b.service" has commands of its own`},
		{"a@", map[string]string{"a@.service": main, "a@b.service.d/1.conf": pre("1"), "a@b.service.d/" + DropInName: pre("2")}, "ExecStart=H -- /main"},
	} {
		if got, messages := wrap(t, c.name, c.files, Options{}); got != c.want && (got != "" || !strings.HasPrefix(messages, c.want)) {
			t.Errorf("%s in %v:\n%s\n%s", c.name, c.files, got, messages)
		}
	}
}

func TestDroppedVariablesAreNamed(t *testing.T) {
	_, got := wrap(t, "a", map[string]string{
		"a.service": quiet + "Environment=OLD=canary\nEnvironment=\nEnvironment=\"A=canary x\" KEPT=1 AWS_SECRET_ACCESS_KEY=canary GONE=1 SET=1\n" +
			"EnvironmentFile=-DIR/*.env\nEnvironmentFile=-/absent\nEnvironmentFile=/absent\nPassEnvironment=P\nUnsetEnvironment=GONE\nExecStart=/bin/sh",
		"b.env":  "B='canary\ncanary='\n",
		"m.toml": "profiles.default = { allow = ['KEPT', 'AWS_*'], set = { SET = 2 } }",
	}, Options{})
	const unread = ") names a file that is missing or cannot be read from here, so the profile may drop its variables unnamed\n"
	want := "profile default drops these variables of a.service: A AWS_SECRET_ACCESS_KEY B P\n" +
		"EnvironmentFile= (a.service:7" + unread + "EnvironmentFile= (a.service:8" + unread
	if got != want {
		t.Error(got)
	}
}

func TestWhatIsNoSurpriseIsNotNamed(t *testing.T) {
	const dropped = "profile default drops these variables of a.service: "
	for manifest, want := range map[string]string{
		"profiles.default = {}":          dropped + "A SSL_CERT_FILE\n",
		"profiles.default.deny = ['A*']": dropped + "SSL_CERT_FILE\n",
		"profiles.default.secrets.T = { file = '/key', hosts = ['example.org'] }": dropped + "A\n",
		"profiles.web = {}": "no profile is named, so the service gets none of the manifest's: web\nprofile strict drops these variables of a.service: A SSL_CERT_FILE\n",
	} {
		if _, got := wrap(t, "a", map[string]string{"a.service": quiet + "Environment=A=1 SSL_CERT_FILE=/ca\nExecStart=/bin/sh", "m.toml": manifest}, Options{}); got != want {
			t.Errorf("%s: %s", manifest, got)
		}
	}
}

func TestAUsersBusServiceFindsItsBus(t *testing.T) {
	got, _ := wrap(t, "a", map[string]string{"a.service": quiet + "BusName=org.example.A\nExecStart=/a"}, Options{User: true})
	if got != "ExecStart=H --allow DBUS_SESSION_BUS_ADDRESS --allow XDG_RUNTIME_DIR -- /a" {
		t.Error(got)
	}
}

func TestWrappedOnly(t *testing.T) {
	const run = "ExecStart=/opt/hermex run -m /dev/null %s -- /a\n"
	for unit, want := range map[string]string{
		fmt.Sprintf(run, "--via-credentials --secret A=file:/k"): "LoadCredential=" + cli.CredentialFor("/k") + ":/k",
		fmt.Sprintf(run, "") + "ExecStartPre=/b":                 "ExecStartPre= of a.service runs without hermex",
		fmt.Sprintf(run, "") + "ExecStart=/b":                    "refused: cannot wrap a.service: ExecStart= (a.service:4) would run without hermex",
		fmt.Sprintf(run, "") + "StateDirectory=a":                "profile strict drops these variables of a.service: STATE_DIRECTORY",
		fmt.Sprintf(run, "") + "Type=notify":                     "refused: cannot wrap a.service: Type=notify needs NOTIFY_SOCKET",
		fmt.Sprintf(run, "") + "Sockets=a.socket":                "socket activation needs LISTEN_FDS and LISTEN_PID",
		fmt.Sprintf(run, "--inhibit slep"):                       "refused: cannot wrap a.service: ExecStart= (a.service:3): --inhibit",
		fmt.Sprintf(run, "--secret A=credential:k"):              `profile strict reads the credential "k", which a.service does not load`,
	} {
		if lines, messages := wrap(t, "a", map[string]string{"a.service": quiet + unit}, Options{WrappedOnly: true}); !strings.HasPrefix(lines+messages, want) {
			t.Errorf("%s\n%s%s", unit, lines, messages)
		}
	}
}

func TestAVariableOnTheWrongSideOfHermex(t *testing.T) {
	const left, empty = "leaves $DB to its program", "has systemd fill in "
	for line, want := range map[string]string{
		`/bin/sh -c 'echo $DB'`:      left,
		`/bin/sh -c 'echo $$DB'`:     left,
		`/bin/sh -c 'echo $${DB}'`:   left,
		`/bin/sh -c 'echo ${DB:-x}'`: left,
		`:/bin/sh -c 'echo ${DB}'`:   left,
		`/bin/sh --token=${TOKEN}`:   empty + "TOKEN",
		`/bin/sh $TOKEN`:             empty + "TOKEN",
		`/bin/sh ${MODE}`:            empty + "MODE",

		`/bin/sh $DB "$DB" x${DB} ${BOTH} ${PATH} ${MAINPID} $ $$ ${`: "",
		`/bin/sh -c 'echo $KEPT $DB2 $TOKEN $${TOKEN}'`:               "",
		`:/bin/sh ${TOKEN}`: "",
	} {
		_, got := wrap(t, "a", map[string]string{
			"a.service": quiet + "Environment=DB=canary KEPT=1 BOTH=1\nExecStart=" + line,
			"m.toml":    "profiles.default = { allow = ['KEPT'], set = { MODE = 'canary', BOTH = 2 }, secrets.TOKEN.file = '/absent' }",
		}, Options{})
		got, dropped := strings.CutPrefix(got, "profile default drops these variables of a.service: DB\n")
		if expanded := strings.Contains(line, " $DB "); dropped == expanded || !strings.Contains(got, want) || (got == "") != (want == "") || strings.Contains(got, "canary") {
			t.Errorf("%s: %s", line, got)
		}
	}
}

func TestWhatIsSureToFailIsRefusedForADeclaredService(t *testing.T) {
	const sealed = "profiles.default.use = ['sealed']\n"
	for _, c := range []struct{ unit, manifest, fix, want string }{
		{"LoadCredential=k:/k", sealed, "read_only = ['/run/credentials/a.service']", "hides the credentials"},
		{"ReadWritePaths=-/etc/a", sealed, "writable = ['/etc/a']", "write to /etc/a"},
		{"StateDirectory=a", "profiles.default.read_only = ['/var']\n", "hide = ['/var/lib/a']", "write to /var/lib/a"},
	} {
		try := func(manifest string, o Options) string {
			_, messages := wrap(t, "a", map[string]string{"a.service": quiet + "ExecStart=/bin/sh\n" + c.unit, "m.toml": manifest}, o)
			return messages
		}
		warned, refused, fixed := try(c.manifest, Options{}), try(c.manifest, Options{Declared: true}), try(c.manifest+"profiles.default."+c.fix, Options{Declared: true})
		if !strings.Contains(warned, c.want) || strings.HasPrefix(warned, "refused") || !strings.HasPrefix(refused, "refused") || !strings.Contains(refused, c.want) || fixed != "" {
			t.Errorf("%s:\n%s\n%s\n%s", c.unit, warned, refused, fixed)
		}
	}
}
