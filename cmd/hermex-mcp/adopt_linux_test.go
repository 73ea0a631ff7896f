package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tailscale/hujson"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// A desk is a made-up home with a client's configuration. In its texts, @ stands for the home.
type desk struct {
	t            *testing.T
	user         user
	home, config string
	dir          string // where the client starts programs, if not in the project
}

func newDesk(t *testing.T, config, text string, files map[string]string) *desk {
	t.Helper()
	needSealed(t)
	d := &desk{t: t, home: t.TempDir()}
	d.config = filepath.Join(d.home, config)
	plant(t, d.home, map[string]string{config: strings.ReplaceAll(text, "@/", d.home+"/"), "project/README": ""})
	plant(t, d.home, files)
	return d
}

// run starts a program as a client would, with a key of its own.
func (d *desk) run(env []string, words ...string) (out string, status int) {
	d.t.Helper()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.SysProcAttr = cmp.Or(d.dir, d.home+"/project"), d.user.owning(d.t, d.home)
	cmd.Env = append([]string{"PATH=" + testkit.Path, "HOME=" + d.home, "CLIENT_API_KEY=canary-of-the-client"}, env...)
	text, err := cmd.CombinedOutput()
	return strings.ReplaceAll(string(text), d.home+"/", "@/"), testkit.Status(err)
}

// adopt expects that status, those texts, and no value.
func (d *desk) adopt(status int, flags string, want ...string) string {
	d.t.Helper()
	out, got := d.run(nil, slices.Concat([]string{bin + "/hermex-mcp", "adopt"}, strings.Fields(flags), []string{d.config})...)
	if status != 0 {
		want = append(want, "hermex: hint: ")
	}
	missing := slices.DeleteFunc(want, func(text string) bool { return strings.Contains(out, text) })
	if got != status || len(missing) > 0 || strings.Contains(out, "canary") {
		d.t.Errorf("adopt %s: status %d, and %q is missing from or a value is in:\n%s", flags, got, missing, out)
	}
	return out
}

func (d *desk) text() string {
	text, _ := os.ReadFile(d.config)
	return string(text)
}

func (d *desk) edit(old, replacement string) {
	d.t.Helper()
	if !strings.Contains(d.text(), old) {
		d.t.Fatalf("no %s in %s", old, d.text())
	}
	plant(d.t, "/", map[string]string{d.config: strings.Replace(d.text(), old, replacement, 1)})
}

// files has the mode and content of each file in the home, apart from the caches.
func (d *desk) files() map[string]string {
	files := map[string]string{}
	_ = filepath.Walk(d.home, func(path string, info fs.FileInfo, _ error) error {
		if info.Name() == ".cache" {
			return fs.SkipDir
		}
		if content, err := os.ReadFile(path); err == nil {
			files[path] = info.Mode().String() + string(content)
		}
		return nil
	})
	return files
}

func (d *desk) expectFiles(want map[string]string) {
	d.t.Helper()
	if got := d.files(); !maps.Equal(got, want) {
		d.t.Errorf("the files are\n%q\nwant\n%q", got, want)
	}
}

// stored finds one of adopt's files.
func (d *desk) stored(name string) string {
	d.t.Helper()
	found, _ := filepath.Glob(d.home + "/.config/hermex/mcp/*/" + name)
	if len(found) != 1 {
		d.t.Fatalf("%s: %q", name, found)
	}
	return found[0]
}

// launch starts a server of the configuration, after filling in the placeholders. Its script is $SCRIPT.
func (d *desk) launch(name, script string) string {
	d.t.Helper()
	text := strings.NewReplacer("${input:key}", "typed-canary", "${workspaceFolder}", d.home+"/open", "${userHome}", d.home).Replace(d.text())
	type servers map[string]struct {
		Command string
		Args    []string
		Env     map[string]any
	}
	var config struct{ MCPServers, Servers servers }
	standard, err := hujson.Standardize([]byte(text))
	if err != nil || json.Unmarshal(standard, &config) != nil {
		d.t.Fatalf("%v: %s", err, text)
	}
	server, found := config.MCPServers[name]
	if !found {
		server = config.Servers[name]
	}
	var env []string
	for variable, value := range server.Env {
		if _, isText := value.(string); !isText {
			encoded, _ := json.Marshal(value)
			value = string(encoded)
		}
		env = append(env, variable+"="+value.(string))
	}
	if i := slices.Index(server.Args, "SCRIPT"); i >= 0 {
		server.Args[i] = script
	}
	out, _ := d.run(env, append([]string{server.Command}, server.Args...)...)
	out, _, _ = strings.Cut(out, "hermex: warning: redacted in") // on standard error, which a client only logs
	return strings.TrimSpace(out)
}

const twoServers = `{
  // Keep this comment.
  "theme": "dark",
  "mcpServers": {
    "forge": {
      "command": "sh",
      "args": ["-c", "SCRIPT", "sh", "@/docs", "--db=@/data/notes.db", "${workspaceFolder}", "${userHome}/music"],
      "env": {
        "FORGE_TOKEN": "forge-canary", // and this one
        "DATABASE_URL": "postgres://app:db-canary@db/x",
        "FORGE_HOST": "host-canary",
        "MAX_TOKENS": 100,
        "EMPTY_KEY": "",
        "NODE_OPTIONS": "--no-warnings",
        "TYPED_API_KEY": "${input:key}",
        "SERVICE_CREDENTIALS": "@/service.json",
      },
    },
    "chat": { "command": "sh", "args": ["-c", "SCRIPT"], "env": { "CHAT_TOKEN": "chat-canary" } },
    "remote": { "url": "https://mcp.example/", "headers": { "Authorization": "Bearer remote-canary" } },
  },
}
`

func twoServersDesk(t *testing.T) *desk {
	return newDesk(t, "client/mcp.json", twoServers, map[string]string{
		"docs/a": "", "data/notes.db": "", "open/a": "", "music/a": "", "service.json": "service-canary", ".aws/credentials": "aws-canary",
	})
}

func TestAdoptedServersGetTheirOwnAndNoOthers(t *testing.T) {
	eachUser(t, func(t *testing.T, u user) {
		d := twoServersDesk(t)
		d.user = u
		// It shows values in a form that redaction leaves alone, and tries each folder.
		const (
			environment = `env | grep -v '^\(_\|SHLVL\)=' | sed 's/^\(HERMEX_[A-Z_]*\|PATH\|HOME\)=.*/\1/; s/=.*\/hermex\/mcp\/mcp-[0-9a-f]*/=CACHE/; s/canary/bird/' | LC_ALL=C sort`
			search      = `grep -rhoas '[a-z]*-canary' ~ | sort -u | cut -d- -f1 | xargs`
			write       = `for f in docs data open music project . client; do touch ~/$f/new 2>/dev/null && echo $f; done | xargs`
		)
		if got := d.launch("chat", search+";"+write); got != "aws chat db forge host remote service\ndocs data open music project . client" {
			t.Errorf("before adopt, not all is open: %s", got)
		}
		d.adopt(0, "--write", "moves     FORGE_TOKEN, DATABASE_URL", "filled in TYPED_API_KEY", "remote: left alone", "Done.")

		common := func(server string) string {
			return strings.ReplaceAll(`CARGO_HOME=#cargo GOCACHE=#xdg/go-build GOMODCACHE=#go/pkg/mod GOPATH=#go PNPM_HOME=#pnpm XDG_CACHE_HOME=#xdg
				YARN_GLOBAL_FOLDER=#yarn npm_config_cache=#npm HOME PATH PWD=@/project HERMEX_AGENT_WORKSPACE HERMEX_CONFIG HERMEX_EXE HERMEX_EXEC_TIME
				HERMEX_HOME HERMEX_SERVICE_NAME `, "#", "CACHE/"+server+"/hermex/sealed/")
		}
		for _, c := range []struct{ server, own, rest string }{
			{"chat", "CHAT_TOKEN=chat-bird", "\nproject"},
			{
				"forge", `FORGE_TOKEN=forge-bird DATABASE_URL=postgres://app:db-bird@db/x FORGE_HOST=host-bird MAX_TOKENS=100 EMPTY_KEY=
				NODE_OPTIONS=--no-warnings TYPED_API_KEY=typed-bird SERVICE_CREDENTIALS=@/service.json`, "service\ndocs data open music project",
			},
		} {
			want := strings.Join(slices.Sorted(slices.Values(strings.Fields(common(c.server)+c.own))), "\n") + "\n" + c.rest
			if got := d.launch(c.server, environment+";"+search+";"+write); got != want {
				t.Errorf("%s got\n%s\nwant\n%s", c.server, got, want)
			}
		}
		if got := d.launch("chat", `touch "$npm_config_cache"; ls ~/.cache/hermex/mcp/*`); got != "chat" {
			t.Errorf("it sees the caches %q", got)
		}
	})
}

func TestAdoptShowsWritesOnceAndUndoes(t *testing.T) {
	t.Parallel()
	d := twoServersDesk(t)
	before := d.files()
	d.adopt(0, "", "forge: profile forge", "may write @/docs, @/data, ${workspaceFolder}, @/music", "Nothing was written")
	d.expectFiles(before)
	d.adopt(125, "--undo", "nothing to undo")

	d.adopt(0, "--write")
	for _, kept := range []string{"  // Keep this comment.\n  \"theme\": \"dark\",\n", "// and this one\n", `"${input:key}",`, `"Bearer remote-canary" } },`} {
		if !strings.Contains(d.text(), kept) {
			t.Errorf("%q has gone from %s", kept, d.text())
		}
	}
	after := d.files()
	for path, file := range after {
		switch isNew := before[path] == ""; {
		case isNew && !strings.HasPrefix(file, "-rw-------"), !isNew && file[:10] != before[path][:10]:
			t.Errorf("%s has the mode %.10s", path, file)
		case strings.Contains(file, "forge-canary") != (path == d.stored("keys/forge/FORGE_TOKEN")):
			t.Errorf("the key is misplaced: %s holds %s", path, file)
		}
	}
	d.adopt(0, "--write", "There is nothing to change.")
	d.expectFiles(after)

	d.edit(`{ "XDG`, `{ "NEW_TOKEN": "new-canary", "NEW": "1", "XDG`)
	edited := d.files()
	d.adopt(125, "--undo", "has changed since it was adopted", "--keep-edits")
	d.expectFiles(edited)
	d.adopt(0, "--write", "moves     NEW_TOKEN\n")
	if got := d.launch("chat", `echo $NEW ${NEW_TOKEN%-*} ${CHAT_TOKEN%-*}`); got != "1 new chat" {
		t.Errorf("after a second adopt: %s", got)
	}
	d.adopt(0, "--undo", "An earlier one is still in force")
	d.expectFiles(edited)
	d.edit(`"NEW_TOKEN": "new-canary", "NEW": "1", `, "")
	d.adopt(0, "--undo", "byte for byte")
	d.expectFiles(before)
}

func TestUndoCanKeepLaterEdits(t *testing.T) {
	t.Parallel()
	d := twoServersDesk(t)
	d.adopt(0, "--write")
	plant(t, "/", map[string]string{d.stored("keys/chat/CHAT_TOKEN"): "rotated-canary\n"})
	d.adopt(125, "--undo", "CHAT_TOKEN has changed")
	d.edit(`"dark"`, `"light"`)
	d.adopt(0, "--undo --keep-edits", "Took hermex out of chat.")
	if got := d.launch("chat", "echo $CHAT_TOKEN") + d.launch("forge", "echo $FORGE_TOKEN $1"); got != "rotated-canaryforge-canary @/docs" {
		t.Error(got)
	}
	if text := d.text(); strings.Contains(text, "hermex") || !strings.Contains(text, `"light"`) || !strings.Contains(text, "// and this one") {
		t.Error(text)
	}
	for path, file := range d.files() {
		if strings.Contains(path, "/hermex/") && (filepath.Base(path) != "manifest.toml.old" || strings.Contains(file, "canary")) {
			t.Errorf("%s is left", path)
		}
	}
}

func TestANewKeyKeepsTheHostsOfTheOldOne(t *testing.T) {
	t.Parallel()
	d := twoServersDesk(t)
	d.adopt(0, "--write")
	const table, hosts = "[profiles.chat.secrets.CHAT_TOKEN]\n", `hosts = ["chat.example"]`
	manifest := func() string { return d.files()[d.stored("manifest.toml")][len("-rw-------"):] }
	plant(t, "/", map[string]string{d.stored("manifest.toml"): strings.Replace(manifest(), table, table+hosts+" # mine\n", 1)})
	d.adopt(0, "--write", "There is nothing to change.")

	d.edit(`{ "XDG`, `{ "CHAT_TOKEN": "new-canary", "XDG`)
	d.adopt(0, "--write", "replaces  the stored key of CHAT_TOKEN")
	if !strings.Contains(manifest(), hosts) || d.files()[d.stored("keys/chat/CHAT_TOKEN")] != "-rw-------new-canary\n" {
		t.Error(manifest())
	}
	d.edit(`{ "XDG`, `{ "CHAT_TOKEN": "${input:key}", "XDG`)
	d.adopt(0, "--write", "its secret leaves the profile", "loses its comments")
	if got := d.launch("chat", "echo ${CHAT_TOKEN%-*}"); got != "typed" {
		t.Error(got)
	}
}

func TestAdoptKnowsEachClient(t *testing.T) {
	t.Parallel()
	const server = `{"s": {"type": "stdio", "command": "sh", "env": {"A_TOKEN": "a-canary"}}}`
	for config, text := range map[string]string{
		".config/Claude/claude_desktop_config.json": `{"mcpServers": ` + server + `}`,
		".claude.json":                    `{"mcpServers": {}, "projects": {"@/a": {"mcpServers": {}}, "@/project": {"history": [], "mcpServers": ` + server + `}}}`,
		"project/.mcp.json":               `{"mcpServers": ` + server + `}`,
		".cursor/mcp.json":                "\uFEFF{\r\n\t\"mcpServers\": " + server + "\r\n} // last",
		"project/.vscode/mcp.json":        `{"inputs": [{"id": "key"}], "servers": ` + server + `}`,
		".config/Code/User/settings.json": `{"editor.tabSize": 2, "mcp": {"servers": ` + server + `}}`,
	} {
		d := newDesk(t, config, text, nil)
		before := d.files()
		out := d.adopt(0, "--write", ": profile s\n  moves     A_TOKEN\n")
		if strings.Contains(d.text(), "canary") || strings.Contains(out, "share the project") != strings.HasPrefix(config, "project") {
			t.Errorf("%s: %s\n%s", config, d.text(), out)
		}
		d.adopt(0, "--undo")
		d.expectFiles(before)
	}
}

func TestAdoptKeepsWhatAServerHasInFiles(t *testing.T) {
	t.Parallel()
	const config = `{"servers": {
		"own": {"command": "sh", "args": ["@/.cursor/tools/own/src/main.sh", "SCRIPT"], "envFile": "${workspaceFolder}/../loaded.env", "env": {"TOKEN_DIR": "@/logins"}},
		"wide": {"command": "sh", "args": ["-c", "SCRIPT", "/"]},
		"dotenv": {"command": "sh", "args": ["@/src/dotenv/main.sh", "SCRIPT"], "cwd": "@/src/dotenv"}
	}}`
	d := newDesk(t, "project/.vscode/mcp.json", config, map[string]string{
		".cursor/tools/own/src/main.sh": `eval "$1"`, ".cursor/tools/own/package.json": "package-canary", ".cursor/other": "cursor-canary",
		"loaded.env": "LOADED=loaded-canary", "logins/a": "login-canary", "project/.env": "project-canary",
		"src/dotenv/main.sh": `eval "$1"`, "src/dotenv/pyproject.toml": "", "src/dotenv/.env": "dotenv-canary",
	})
	d.adopt(0, "--write", "envFile   LOADED", "names the whole home", "may change the code of dotenv", "works in @/project cannot read the .env there")
	for server, want := range map[string]string{"own": "login package", "wide": "writes", "dotenv": "dotenv"} {
		if got := d.launch(server, `{ grep -rhoas '[a-z]*-canary' ~ | sort -u | cut -d- -f1; touch ~/new 2>/dev/null && echo writes; } | xargs`); got != want {
			t.Errorf("%s finds %q, want %q", server, got, want)
		}
	}
}

func TestRedactionDoesNotRenameAServersTools(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", `{"mcpServers": {
		"weak": {"command": "sh", "args": ["-c", "SCRIPT"], "env": {"PASSWORD": "postgres"}},
		"strong": {"command": "sh", "args": ["-c", "SCRIPT"], "env": {"PASSWORD": "strong-canary"}}
	}}`, nil)
	d.adopt(0, "--write", "its answers are not redacted, since PASSWORD")
	for server, want := range map[string]string{"weak": "postgres_query postgres", "strong": "postgres_query [redacted:PASSWORD]"} {
		if got := d.launch(server, "echo postgres_query $PASSWORD"); got != want {
			t.Errorf("%s: %s", server, got)
		}
	}
}

func TestAdoptSaysWhatItCannotProtect(t *testing.T) {
	t.Parallel()
	for server, want := range map[string]string{
		`"command": "x", "args": ["--api-key", "canary"]`:                         "its own argument 2 looks like a key",
		`"command": "x", "env": {"A_KEY": "${A_KEY:-canary}"}`:                    "A_KEY has a placeholder",
		`"command": "docker", "args": ["run", "-e", "A_TOKEN=canary", "image"]`:   "moves     A_TOKEN\n  warning: it is not sealed",
		`"command": "npx", "args": ["@modelcontextprotocol/server-memory"]`:       "MEMORY_FILE_PATH",
		`"command": "npx", "args": ["x"]`:                                         "sets      npm_config_registry, from ~/.npmrc\n  warning: it cannot read ~/.npmrc",
		`"command": "x", "env": {"AWS_PROFILE": "canary"}`:                        "cannot read ~/.aws",
		`"command": "x", "args": ["@/.config/hermex"]`:                            "which stays hidden",
		`"command": "hermex-mcp", "args": ["-p", "agent"]`:                        "it can read the other servers' key files",
		`"command": "x", "env": {"A": "${env:DB_PWD}", "B": "/${input:api-key}"}`: "filled in A, B\nA server",
	} {
		newDesk(t, "mcp.json", `{"mcpServers": {"s": {`+server+`}}}`, map[string]string{".npmrc": "registry=https://npm.example/\n_authToken=canary"}).adopt(0, "", want)
	}
}

func TestTheLastOfAContainersRepeatedKeysCounts(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", `{"mcpServers": {"s": {"command": "docker", "args": ["run", "-e", "A_TOKEN=old-canary", "--env=A_TOKEN=new-canary", "image"]}}}`, nil)
	d.adopt(0, "--write", "moves     A_TOKEN\n")
	if key := d.files()[d.stored("keys/s/A_TOKEN")]; key != "-rw-------new-canary\n" || strings.Contains(d.text(), "canary") {
		t.Errorf("%q, and the configuration is %s", key, d.text())
	}
}

func TestAdoptLeavesAloneWhatItDoesNotUnderstand(t *testing.T) {
	t.Parallel()
	server := func(members string) string {
		return `{"mcpServers": {"good": {"command": "x", "env": {"A_TOKEN": "canary"}}, "s": {` + members + `}}}`
	}
	for text, want := range map[string]string{
		"":                                                 "it is empty",
		"{\n\"mcpServers\": {\"a\": canary":                "not JSON, from line 2, column 21",
		"[mcp_servers.a]\nkey = 'canary'":                  "not JSON",
		"\xff\xfe{\x00}\x00":                               "not UTF-8",
		strings.Repeat("[", 1<<20):                         "nested too deeply",
		`{"canary": 1}`:                                    `neither "mcpServers" nor "servers"`,
		`{"mcpServers": ["canary"]}`:                       "not an object",
		`{"servers": {}, "servers": {}}`:                   "twice",
		server(``):                                         "names no program",
		server(`"command": "npx -y canary"`):               "has arguments in it",
		server(`"command": "x", "args": "canary"`):         "not an array of strings",
		server(`"command": "x", "env": {"A": ["canary"]}`): "is an object or an array",
		server(`"command": "x", "env": {"A=canary": ""}`):  "cannot name the variable",
		server(`"command": "x", "env": {"A": "canary", "A": "canary"}`):  "twice",
		server(`"command": "x", "env": {"HERMEX_MODE": "canary"}`):       "HERMEX_MODE",
		server(`"command": "x", "envFile": "${workspaceFolder}/canary"`): "only the client knows",
	} {
		d := newDesk(t, "mcp.json", text, nil)
		before := d.files()
		d.adopt(125, "--write", want)
		d.expectFiles(before)
	}

	d := newDesk(t, "mcp.json", server(""), nil)
	before := d.files()
	d.adopt(125, "--write --skip nonesuch", "there is no server")
	d.adopt(125, "--write --undo", "does not go with")
	d.adopt(125, "--keep-edits", "add --undo")
	d.expectFiles(before)
	if err := os.Chmod(d.config, 0o444); err != nil {
		t.Fatal(err)
	}
	d.adopt(125, "--write --skip s", "is read-only")
	if err := os.Chmod(d.config, 0o644); err != nil {
		t.Fatal(err)
	}
	d.adopt(0, "--write --skip s", "s: left alone, since --skip names it", "Done.")
}

func TestAdoptRefusesAnotherUsersFile(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("this needs root")
	}
	d := twoServersDesk(t)
	nobody.owning(t, d.home)
	d.adopt(125, "--write", "without sudo")
}

func TestAdoptChecksTheHostBeforeItWrites(t *testing.T) {
	t.Parallel()
	d := twoServersDesk(t)
	before := d.files()
	// A sealed child is a host that forbids namespaces.
	inside := []string{bin + "/hermex", "run", "-p", "sealed", "--writable", d.home, "--", bin + "/hermex-mcp", "adopt", "--write", d.config}
	if out, status := d.run(nil, inside...); status != 125 || !strings.Contains(out, "nothing was changed") || !strings.Contains(out, "--unsealed") {
		t.Errorf("status %d: %s", status, out)
	}
	d.expectFiles(before)
	if out, status := d.run(nil, append(inside, "--unsealed")...); status != 0 || !strings.Contains(out, "it is not sealed, so it can read") {
		t.Errorf("status %d: %s", status, out)
	}
	if got := d.launch("chat", `echo $CHAT_TOKEN$FORGE_TOKEN$CLIENT_API_KEY`); got != "chat-canary" {
		t.Error(got)
	}
}

func TestAdoptWritesThroughALink(t *testing.T) {
	t.Parallel()
	d := twoServersDesk(t)
	file := d.config
	d.config = d.home + "/link.json"
	if err := os.Symlink(file, d.config); err != nil {
		t.Fatal(err)
	}
	d.adopt(0, "--write")
	if text, _ := os.ReadFile(file); !bytes.Equal(text, []byte(d.text())) || bytes.Contains(text, []byte("chat-canary")) {
		t.Errorf("%s", text)
	}
}
