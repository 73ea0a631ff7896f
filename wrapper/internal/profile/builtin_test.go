package profile

import (
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/wrapper/policy"
)

// passedBy returns the names that a built-in profile takes from a made-up environment.
func passedBy(t *testing.T, profile, goos string, environ ...string) (names []string) {
	t.Helper()
	p := resolve(t, "", nil, profile)
	for _, d := range policy.Decide(&p.Profile, policy.Input{OS: goos, Environ: environ}).Decisions {
		if d.Action == policy.Kept {
			names = append(names, d.Name)
		}
	}
	return names
}

func TestEachBuiltInIsWhatItsKindPromises(t *testing.T) {
	released := "agent code desktop git go inherit java node nut-hook proxy python rust strict systemd terminal tls tmp tz user-bus utf8"
	for _, name := range strings.Fields(released) {
		if !slices.Contains(BuiltIn(), name) {
			t.Fatalf("%s is gone", name)
		}
		p := resolve(t, "", nil, name)
		shielded := name == "agent" || name == "code"
		if Summary(name) == "" || (p.Shield == "auto") != shielded || p.Everything != (name == "inherit") || (p.Settable != nil) != (name == "agent") {
			t.Errorf("%s: %+v", name, p)
		}
		if p.Locale == policy.Inherit && !p.Everything && passedBy(t, name, "linux", "LOCALE_ARCHIVE=/x") == nil {
			t.Errorf("%s inherits the locale without its archive", name)
		}
		// A guard that skipped all that a pattern matches would leave the rule without effect.
		for _, rule := range p.Allow {
			if variable := strings.ReplaceAll(rule.Pattern, "*", "0"); passedBy(t, name, "linux", variable+"=x") == nil {
				t.Errorf("%s does not pass %s", name, variable)
			}
		}
	}
}

func TestNoBuiltInHandsOverASecret(t *testing.T) {
	var secrets []string
	for _, name := range strings.Fields(`SSH_AUTH_SOCK GPG_AGENT_INFO GNOME_KEYRING_CONTROL KRB5CCNAME GIT_ASKPASS SSH_ASKPASS
		GIT_CONFIG_VALUE_0 GOAUTH CARGO_REGISTRY_TOKEN CARGO_REGISTRIES_CORP_TOKEN CARGO_REGISTRY_CREDENTIAL_PROVIDER
		RUSTUP_AUTHORIZATION_HEADER NPM_TOKEN COREPACK_NPM_TOKEN npm_config__auth UV_INDEX_CORP_PASSWORD MVNW_PASSWORD`) {
		secrets = append(secrets, name+"=canary")
	}
	if got := passedBy(t, "inherit", "linux", secrets...); len(got) != len(secrets) {
		t.Fatalf("inherit passes only %q", got)
	}
	for _, name := range slices.DeleteFunc(BuiltIn(), func(name string) bool { return name == "inherit" || name == "keyring" }) {
		environ := slices.Clone(secrets)
		if name != "user-bus" {
			environ = append(environ, "DBUS_SESSION_BUS_ADDRESS=unix:path=/canary")
		}
		for _, rule := range resolve(t, "", nil, name).Allow {
			if policy.LooksSecret(rule.Pattern, "") {
				t.Errorf("%s allows %s", name, rule.Pattern)
			}
			if rule.Pattern != "PATH" {
				environ = append(environ, strings.ReplaceAll(rule.Pattern, "*", "0")+"=https://me:canary@h.example")
			}
		}
		if got := slices.DeleteFunc(passedBy(t, name, "linux", environ...), func(n string) bool { return n == "PATH" }); len(got) > 0 {
			t.Errorf("%s passes %q", name, got)
		}
	}
}

func TestBuiltInsPassWhatTheirToolsSet(t *testing.T) {
	for profile, environ := range map[string][]string{
		"desktop":  {"DISPLAY=:0", "XAUTHORITY=/run/user/1000/xauth", "WAYLAND_DISPLAY=wayland-0", "XDG_RUNTIME_DIR=/run/user/1000", "XMODIFIERS=@im=ibus", "XDG_ACTIVATION_TOKEN=x", "XDG_CURRENT_DESKTOP=ubuntu:GNOME"},
		"git":      {"GIT_AUTHOR_DATE=@1900000000 +0100", "GIT_AUTHOR_EMAIL=me@example.org", "GIT_EDITOR=:", "GITHEAD_0a1b=topic", "GIT_CONFIG_PARAMETERS='user.email'='me@example.org'"},
		"go":       {"GOPROXY=https://a.example,https://b.example|direct", "GOPRIVATE=*.corp.example", "GOFLAGS=-mod=vendor", "GOSUMDB=off"},
		"java":     {"JAVA_HOME=/opt/openjdk@21", "CLASSPATH=lib/*:/opt/a@1/b.jar", "MAVEN_OPTS=-Xmx1g -Djavax.net.ssl.trustStore=/x.jks"},
		"nut-hook": {"UPSNAME=ups@nas:3493", "NOTIFYTYPE=ONBATT", "NOTIFYMSG=UPS ups@nas:3493: forced shutdown in progress"},
		"python":   {"PIP_INDEX_URL=https://pypi.corp.example/simple", "UV_INDEX=corp=https://pypi.corp.example/simple", "PYTHONUNBUFFERED=1"},
		"rust":     {"RUSTFLAGS=-C target-cpu=native", "CARGO_REGISTRIES_CORP_INDEX=sparse+https://corp.example/", "CARGO_PROFILE_RELEASE_LTO=fat"},
		"systemd":  {"LOG_NAMESPACE=x", "SO_COOKIE=1", "MAINPIDFDID=1", "DEBUG_INVOCATION=1", "NOTIFY_SOCKET=@/org/x", "TRIGGER_UNIT=a@b:c.timer", "MEMORY_PRESSURE_WRITE=c29tZSAyMDAwMDAgMjAwMDAwMAA=", "MEMORY_PRESSURE_WATCH=/sys/fs/cgroup/a.slice/b@1-10.0.0.1:22-10.0.0.2:5.service/memory.pressure", "CREDENTIALS_DIRECTORY=/run/credentials/a@b.service"},
	} {
		if got := passedBy(t, "strict", "linux", environ...); got != nil {
			t.Errorf("strict passes %q", got)
		}
		if got := passedBy(t, profile, "linux", environ...); len(got) != len(environ) {
			t.Errorf("%s passes only %q of %q", profile, got, environ)
		}
	}
}

func TestAgentKeepsAWindowsSession(t *testing.T) {
	session := []string{
		`USERPROFILE=C:\Users\me@corp`, `APPDATA=C:\Users\me\AppData\Roaming`, `LOCALAPPDATA=C:\Users\me\AppData\Local`,
		`ComSpec=C:\Windows\system32\cmd.exe`, `PATHEXT=.COM;.EXE;.BAT`, `windir=C:\Windows`, `SystemDrive=C:`,
		`ProgramFiles(x86)=C:\Program Files (x86)`, `ProgramData=C:\ProgramData`, `TEMP=C:\Temp`, `USERNAME=me`,
	}
	if got := passedBy(t, "agent", "windows", append(session, "Api_Key=canary")...); len(got) != len(session) || slices.Contains(got, "Api_Key") {
		t.Errorf("got %q", got)
	}
}

func TestAddOnIsTheSmallestThatFits(t *testing.T) {
	for variable, want := range map[string]string{
		"SSL_CERT_FILE": "tls", "TERM": "terminal", "https_proxy": "proxy", "TMPDIR": "tmp", "XDG_RUNTIME_DIR": "user-bus",
		"GIT_INDEX_FILE": "git", "CARGO_HOME": "rust", "JAVA_HOME": "java", "DISPLAY": "desktop", "HOME": "", "USERPROFILE": "",
	} {
		if got := AddOn(variable); got != want {
			t.Errorf("AddOn(%s) = %q", variable, got)
		}
	}
}
