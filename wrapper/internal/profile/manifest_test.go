package profile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/way"
	"github.com/hermex-dev/hermex/wrapper/policy"
)

func resolve(t testing.TB, text string, flags map[string]any, names ...string) *Profile {
	t.Helper()
	m, err := Parse("m.toml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	p, err := m.Resolve(names, flags)
	if err != nil {
		t.Fatal(err)
	}
	p.merged, p.names = nil, nil
	return p
}

func version1(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/version1.toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVersion1LoadsWhole(t *testing.T) {
	own := func(pattern string) policy.Rule { return policy.Rule{Pattern: pattern, Source: "profile default"} }
	want := &Profile{
		Profile: policy.Profile{
			Name: "default", Path: []string{"/restic/bin", "/base/bin", "/top/bin"}, Locale: "inherit", IgnoreCase: true,
			Allow: []policy.Rule{
				{Pattern: "TZ", Source: "profile tz", BuiltIn: true}, {Pattern: "TZDIR", Source: "profile tz", BuiltIn: true},
				own("HOME"), own("RESTIC_*"),
			},
			Deny: []policy.Rule{own("RESTIC_CACHE_DIR")}, Settable: []policy.Rule{own("RUST_LOG")},
			Set: map[string]policy.Value{
				"TZ": {Text: "UTC", Source: "profile default"}, "NOTE": {Text: "größer", Source: "profile default"},
				"RETRIES": {Text: "3", Source: "profile base"}, "DRY": {Text: "false", Source: "profile base"},
			},
			Context: &policy.Context{Prefix: "APP", Home: "/h", Config: "/c", Workspace: "/w", ServiceName: "s"},
		},
		Process: Process{
			Dir: "/srv", KeepFD: []int{7, 9}, StdinCredential: "key", Timeout: 2 * time.Hour, KillAfter: 10 * time.Second,
			IgnoreSignal: []string{"HUP", "PIPE"}, Inhibit: "sleep:idle", Home: "scratch", Shield: "required", Runner: "systemd",
			Limit: Limit{Memory: 3 << 29, Tasks: 10, CPU: 50},
		},
		Require: []string{"cryptsetup", "restic"}, Commands: []string{"restic"}, builtIns: []string{"utf8", "tz"},
	}
	if got := resolve(t, version1(t), nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if p := resolve(t, version1(t), nil, "file"); p.StdinFile != "/run/key" || p.StdinCredential != "" {
		t.Errorf("the later standard input did not win: %+v", p.Process)
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestHowAFileIsSavedChangesNothing(t *testing.T) {
	text := version1(t) + "[profiles.default.x]\n"
	text = strings.Replace(text, "[profiles.default.x]", "set.LINES = \"\"\"a\n😀\"\"\"", 1)
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, variant := range map[string]string{
		"BOM": "\ufeff" + text, "CRLF": crlf, "no last newline": strings.TrimSpace(text), "#! line": "#!/x/hermex launch\n" + text,
		"UTF-16LE": inUTF16("\ufeff"+crlf, binary.LittleEndian), "UTF-16BE": inUTF16("\ufeff"+text, binary.BigEndian),
	} {
		if !reflect.DeepEqual(resolve(t, variant, nil, "file"), resolve(t, text, nil, "file")) {
			t.Errorf("%s loads differently", name)
		}
	}
}

func TestErrorsNameTheFileTheKeyAndTheFix(t *testing.T) {
	const p = "[profiles.p]\n"
	for text, want := range map[string]string{
		"version = 2\nnew_key = 1": "up to version 1, not 2",
		`version = "1"`:            "version: must be a whole number",
		`PATH = ["/a"]`:            `unknown key "PATH" (hint: did you mean "path"?)`,
		"[profile.x]":              `did you mean "profiles"?`,
		`allow = ["A"]`:            "move it under [profiles.default]",
		`path = "/a:/b"`:           "path: must be a list, not a string",
		`path = []`:                "path: the list is empty",
		`path = ["/a", ""]`:        "path: entry 2: is empty",
		`path = ["bin"]`:           "not an absolute path",
		`path = ["~/bin"]`:         "are not expanded",
		`path = ["/a:/b"]`:         "list separator",
		`command = []`:             "command: the list is empty",
		"[[profiles.p]]":           "profiles.p: must be a table, not a list of tables",
		"[profiles]\nallow = []":   "profiles.allow: must be a table",
		"[profiles.agent]":         "cannot redefine",
		`[profiles."a b"]`:         "cannot name a profile",
		p + "version = 1":          "belongs at the top level",
		p + `alow = []`:            `profiles.p: unknown key "alow" (hint: did you mean "allow"?)`,
		p + `keep-fd = []`:         `did you mean "keep_fd"?`,
		p + `use = ["agnet"]`:      `profiles.p.use: unknown profile "agnet" (hint: did you mean "agent"?)`,
		p + "use = ['q']\n[profiles.q]\nuse = ['p']":               "cycle: q -> p -> q",
		p + `allow = ["A=canary"]`:                                 `"A=…" holds = or NUL`,
		p + `deny = ["A, B"]`:                                      "an entry of its own",
		p + `allow = [""]`:                                         "name is empty",
		p + `commands = []`:                                        "leave it out to allow any",
		p + `commands = ["./x"]`:                                   "not an absolute path",
		p + `set = "A=canary"`:                                     "profiles.p.set: must be a table, not a string",
		p + `set = ["A=canary"]`:                                   "must be a table, not a list",
		p + `set = { "A=canary" = "" }`:                            "holds = or NUL",
		p + `set = { "" = "canary" }`:                              "name is empty",
		p + `set = { A = "canary\u0000" }`:                         "NUL",
		p + `set = { A = 1.10 }`:                                   "must be a string, not a fraction",
		p + `set = { A = canary }`:                                 "line 2, column 13: invalid TOML",
		p + `set = { A = "C:\canary" }`:                            "'single quotes'",
		p + `set = { A = “canary” }`:                               "typographic quotes",
		p + "allow = []\nallow = []":                               "defined twice",
		p + `locale = "Inherit"`:                                   `write "inherit"`,
		"```toml\n```":                                             "Markdown code fence",
		p + `ignore_case = "true"`:                                 "must be a boolean",
		p + `context = { prefx = "A" }`:                            `did you mean "prefix"?`,
		p + `context = { prefix = "A=" }`:                          "profiles.p.context: prefix",
		p + `timeout = "30 s"`:                                     `such as "30s"`,
		p + `timeout = "1h1d"`:                                     "not a duration",
		p + `timeout = "999999d"`:                                  "not a duration",
		p + `timeout = -1`:                                         "not a duration",
		p + `timeout = nan`:                                        "not a duration",
		p + `secrets = { A = "canary" }`:                           "a value does not belong in a manifest",
		p + `secrets.A = {}`:                                       "has 0 sources",
		p + `secrets.A = { file = "/a", env = "B" }`:               "has 2 sources",
		p + `secrets.A = { file = "canary" }`:                      `"A": file: is not an absolute path`,
		p + `secrets.A = { env = "$canary" }`:                      "without $",
		p + `secrets.A = { fiel = "/a" }`:                          `did you mean "file"?`,
		p + `secrets.A = { command = "pass show canary" }`:         "must be a list",
		p + `secrets.A = { file = "/a", as = "path" }`:             "must be file",
		p + `secrets.A = { file = "/a", hosts = "h" }`:             "must be a list",
		p + `secrets.A = { file = "/a", profile = "tls" }`:         "only for a command",
		p + `secrets.A = { command = ["x"], profile = "keyrign" }`: `did you mean "keyring"?`,
		p + `secrets.PATH = { file = "/a" }`:                       "cannot be a secret",
		p + "secrets.A.file = '/a'\nset.A = 'canary'":              "is in set too",
		p + `env_file = [".env"]`:                                  "not an absolute path",
		p + `need = ["AWS_*"]`:                                     "a pattern belongs in allow",
		p + `keep_fd = "al"`:                                       `keep_fd = "all"`,
		p + `leftovers = "kep"`:                                    `did you mean "keep"?`,
		p + `argv0 = "xz"`:                                         "must be inherit",
		p + `ignore_signal = ["RTMIN+31"]`:                         "not a signal that can be ignored",
		p + `ignore_signal = [9]`:                                  "not a signal that can be ignored",
		p + `timeout = "-1s"`:                                      "not a duration",
		p + `keep_fd = [-1]`:                                       "not a descriptor",
		p + `ignore_signal = ["KILL"]`:                             "not a signal that can be ignored",
		p + `inhibit = "slep"`:                                     `did you mean "sleep"?`,
		p + `shield = "on"`:                                        "must be off or auto or required",
		p + `dir = "rel"`:                                          "not an absolute path",
		p + `stdin_credential = "../x"`:                            "not a credential's name",
		p + "stdin_credential = 'a'\nstdin_file = '/b'":            "both claim standard input",
		p + `limit = { memory = "1GB" }`:                           "memory is not a positive amount",
		p + `limit = { memory = "NaNG" }`:                          "memory is not a positive amount",
		p + `limit = { cpu = 50 }`:                                 "cpu=50%",
		p + `limit = { task = 1 }`:                                 `did you mean "tasks"?`,
		"# caf\xe9":                                                "line 1: the text is not UTF-8",
		"\xff\xfe#\x00\x00\xd8":                                    "not UTF-8",
		"version = 1\rpath = []":                                   "lone carriage return",
		inUTF16("version = 1", binary.LittleEndian):                "UTF-16",
		strings.Repeat("#", maxSize+1):                             "1 MiB",
		"a = " + strings.Repeat("{a=", 100_000):                    "nesting deeper than 16",
		"a = " + strings.Repeat("[", 100_000):                      "nesting deeper than 16",
		strings.Repeat("a.", 100) + "a = 1":                        "nesting deeper than 16",
		"[" + strings.Repeat("'a'.", 100) + "a]":                   "nesting deeper than 16",
		"a = " + strings.Repeat("{b=1, a.a.a.a.a.a=", 4):           "nesting deeper than 16",
		`a = """x"""" #` + "\nb=" + strings.Repeat("[", 20):        "line 2: nesting deeper than 16",
		"[" + strings.Repeat("a", 2000) + "]":                      "a key longer than",
	} {
		_, err := Parse("m.toml", []byte(text))
		var e *fault.Error
		if !errors.As(err, &e) || e.Hint == "" || e.Status != 125 || !strings.HasPrefix(e.Message, "m.toml: ") ||
			!strings.Contains(e.Error(), want) || strings.Contains(e.Error(), "canary") {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestLimitsDoNotCountStringsOrComments(t *testing.T) {
	deep := strings.Repeat("[{.", 1000)
	text := fmt.Sprintf("# %s\n[profiles.p.set]\nA = \"\\\"%[1]s\"\nB = '%[1]s\\'\nC = '''\n%[1]s''''\n", deep)
	if p := resolve(t, text, nil, "p"); p.Set["C"].Text != deep+"'" {
		t.Errorf("got %v", p.Set)
	}
}

func TestMergeOrder(t *testing.T) {
	const text = "path = ['/top']\n[profiles.a]\npath = ['/a']\ntimeout = '1s'\n[profiles.b]\npath = ['/b', '/top']\ntimeout = '2s'"
	p := resolve(t, text, nil, "a", "b")
	if !slices.Equal(p.Path, []string{"/b", "/top", "/a"}) || p.Timeout != 2*time.Second || p.Name != "a+b" {
		t.Errorf("got %+v", p)
	}
	if p := resolve(t, text, map[string]any{"timeout": ""}, "a"); p.Timeout != 0 {
		t.Errorf("the flag did not beat the key: %v", p.Timeout)
	}
	if p := resolve(t, text, nil, "utf8", "agent", "utf8"); p.Locale != "C.UTF-8" {
		t.Errorf("the last scalar did not win: %v", p.Locale)
	}
	if p := resolve(t, text, nil); p.Name != "strict" || !slices.Equal(p.Path, []string{"/top"}) {
		t.Errorf("without a default: %+v", p)
	}
}

func TestDiamondsDoNotMultiply(t *testing.T) {
	var text strings.Builder
	for i := range 100 { // 2^100 paths
		fmt.Fprintf(&text, "[profiles.p%d]\nallow = ['A']\nuse = ['p%d', 'p%[2]d']\n", i, i+1)
	}
	if p := resolve(t, text.String()+"[profiles.p100]", nil, "p0"); len(p.Allow) != 100 {
		t.Errorf("%d rules", len(p.Allow))
	}
}

func BenchmarkParseAndResolve(b *testing.B) {
	for _, n := range []int{100, 1000, 10000} {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, "[profiles.p%d]\nallow = ['A%[1]d']\nuse = ['p%d']\n", i, i+1)
		}
		fmt.Fprintf(&text, "[profiles.p%d]", n)
		b.Run(fmt.Sprint("profiles=", n), func(b *testing.B) {
			for b.Loop() {
				resolve(b, text.String(), nil, "p0")
			}
		})
	}
}

func TestDurationsAndSignalsAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]time.Duration{
		`30`: 30 * time.Second, `"30"`: 30 * time.Second, `0.5`: time.Second / 2, `"1d"`: 24 * time.Hour, `"1.5d"`: 36 * time.Hour,
		`"2d1h30m"`: 49*time.Hour + 30*time.Minute, `0`: 0, `""`: 0, `"500ms"`: time.Second / 2,
	} {
		if p := resolve(t, "[profiles.default]\ntimeout = "+written, nil); p.Timeout != want {
			t.Errorf("%s is %v", written, p.Timeout)
		}
	}
	p := resolve(t, `[profiles.default]
ignore_signal = ["rtmin", "SIGRTMIN+2", "RTMAX-1", 40, "1", "sigsegv"]`, nil)
	if want := strings.Fields("HUP RTMAX-1 RTMIN RTMIN+2 RTMIN+6 SEGV"); runtime.GOOS != "windows" && !slices.Equal(p.IgnoreSignal, want) {
		t.Errorf("got %q", p.IgnoreSignal)
	}
}

func TestAManifestsOwnProfileWinsOverALaterBuiltIn(t *testing.T) {
	const text = "[profiles.git]\nallow = ['MINE']\n[profiles.rust]\nuse = ['rust']\nallow = ['MINE']\n[profiles.p]\nuse = ['git']"
	if p := resolve(t, text, nil, "p"); len(p.Allow) != 1 || p.Allow[0].Pattern != "MINE" {
		t.Errorf("git: %v", p.Allow)
	}
	if own, built := resolve(t, text, nil, "rust"), resolve(t, "", nil, "rust"); len(own.Allow) != len(built.Allow)+1 {
		t.Errorf("a profile that uses its own name does not build on the built-in one: %v", own.Allow)
	}
	if len(strings.Fields(reserved)) != 16 {
		t.Error("the reserved names have changed, which breaks stored manifests")
	}
}

func TestARowThatNamesNoWayIsRefusedInEveryWay(t *testing.T) {
	defer func(old []key) { table = old }(table)
	table = append(slices.Clone(table), key{
		name: "umask", field: text{readWord(nil), last[string], func(p *Profile) *string { return &p.Argv0 }, writeScalar[string]},
	})
	table = slices.Delete(table, row("argv0"), row("argv0")+1) // whose field it borrows
	p := resolve(t, "", map[string]any{"umask": "077"})
	for w := way.Set(1); w&way.Every != 0; w <<= 1 {
		if Unmet(p, w) != "umask" {
			t.Errorf("way %d accepts it", w)
		}
	}
}
