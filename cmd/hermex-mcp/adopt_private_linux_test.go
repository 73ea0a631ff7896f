package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

const findKeys = `grep -rhoas '[a-z]*-canary' ~ | sort -u | cut -d- -f1 | xargs`

// startingIn returns the desk of a client that starts its servers in that folder.
func (d *desk) startingIn(folder string) *desk {
	other := *d
	other.dir = folder
	return &other
}

func TestPrivateServersHaveHomesOfTheirOwn(t *testing.T) {
	eachUser(t, func(t *testing.T, u user) {
		d := twoServersDesk(t).startingIn("/")
		d.user = u
		plant(t, d.home, map[string]string{"notes/odd": "odd-canary"})
		original := d.text()
		d.adopt(0, "--write")
		if got := d.launch("chat", findKeys); !strings.HasSuffix(got, "\nodd") {
			t.Errorf("under sealed it finds %q", got)
		}
		sealed, before := d.text(), d.files()
		d.adopt(0, "--private", "chat: profile chat, updated", "  home      @/.local/state/hermex/homes/mcp-chat-",
			"  works in  @/.local/state/hermex/mcp/mcp-", "no longer sees logins and data", "Nothing was written")
		d.expectFiles(before)
		d.adopt(0, "--write --private")
		if strings.Contains(d.text(), "XDG_CACHE_HOME") {
			t.Error(d.text())
		}

		d.expectLaunch("chat", `echo chatlogin-canary >~/.login; echo chatwork-canary >here; echo ${CHAT_TOKEN%-*}`, "chat")
		d.expectLaunch("forge", `echo forgelogin-canary >~/.login; touch ~/docs/new ~/data/new ~/open/new ~/music/new`, "")
		for _, flags := range []string{"--write", "--write --private"} {
			d.adopt(0, flags, "There is nothing to change.")
		}
		d.expectLaunch("chat", findKeys, "chatlogin chatwork")
		d.startingIn(d.home).expectLaunch("forge", findKeys, "forgelogin service")
		if made, _ := filepath.Glob(d.home + "/*/new"); len(made) != 4 {
			t.Errorf("it has made %q", made)
		}

		d.adopt(0, "--undo", "logins included, stays in @/.local/state/hermex/homes/mcp-chat-", "/chat, ", "homes/mcp-forge-")
		if d.text() != sealed {
			t.Error(d.text())
		}
		d.startingIn("").expectLaunch("chat", findKeys, "odd")
		d.adopt(0, "--undo")
		if d.text() != original {
			t.Error(d.text())
		}
		d.adopt(0, "--write --private")
		d.expectLaunch("chat", findKeys, "chatlogin chatwork")
		d.adopt(0, "--undo --keep-edits", "homes/mcp-chat-")
	})
}

func TestServersOfOneNameShareNoHome(t *testing.T) {
	t.Parallel()
	name := strings.Repeat("n", 80)
	config := strings.Replace(projectConfig, `"s"`, `"`+name+`"`, 1)
	d := newDesk(t, "a/"+name+".json", config, map[string]string{"b/" + name + ".json": config})
	other := *d
	other.config = d.home + "/b/" + name + ".json"
	d.adopt(0, "--write --private")
	other.adopt(0, "--write --private")
	d.expectLaunch(name, "echo a-canary | tee ~/login >here", "")
	other.expectLaunch(name, findKeys, "")

	d.edit(`"`+name+`"`, `"remote": {"url": "https://mcp.example/"}}, "gone": {"s"`)
	d.adopt(0, "", "has gone from the configuration", "its logins and data in @/.local/state/hermex/homes/mcp-n")
}

func TestAPrivateServerFindsItsCode(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "python3")
	d := newDesk(t, "mcp.json", `{"mcpServers": {
		"package": {"command": "sh", "args": ["@/src/all/one/dist/main.sh", "SCRIPT"]},
		"script": {"command": "sh", "args": ["@/scripts/main.sh", "SCRIPT"], "env": {"PYTHONPATH": "@/modules"}},
		"download": {"command": "sh", "args": ["@/Downloads/main.sh", "SCRIPT"]},
		"linked": {"command": "@/.local/bin/tool", "args": ["SCRIPT"]},
		"below": {"command": "sh", "args": ["@/src/all/one/dist/main.sh", "SCRIPT"], "cwd": "@/src/all/one/data"}
	}}`, map[string]string{
		"src/all/one/dist/main.sh": `eval "$1"`, "src/all/one/package.json": "package-canary", "src/all/one/data/a": "",
		"src/all/node_modules/a": "hoisted-canary", "src/other/a": "other-canary",
		"scripts/main.sh": `eval "$1"`, "scripts/lib.sh": "neighbour-canary", "modules/a": "module-canary",
		"Downloads/main.sh": `eval "$1"`, "Downloads/a": "download-canary", ".local/bin/other": "program-canary",
	}).startingIn("/")
	python, err := exec.Command(testkit.Find("python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	const install = `"$0" -m venv --without-pip ~/venv && cd ~/venv/lib/*/site-packages &&
		echo 'import os, sys; os.system(sys.argv[1]) # venv-canary' >tool.py &&
		printf '#!%s -B\nimport tool\n' ~/venv/bin/python >~/venv/bin/tool && chmod +x ~/venv/bin/tool && ln -s ~/venv/bin/tool ~/.local/bin`
	if out, status := d.run(nil, "sh", "-c", install, string(python)); status != 0 {
		t.Fatal(out)
	}
	d.adopt(0, "--write --private", "may read  @/scripts, what PYTHONPATH names\n", "may read  @/Downloads/main.sh\n")
	d.adopt(0, "--write", "There is nothing to change.")
	const write = `; for f in ~/src/all/one/package.json ~/scripts/lib.sh ~/venv/pyvenv.cfg; do test -w $f && echo $f; done`
	for server, want := range map[string]string{"package": "hoisted package", "script": "module neighbour", "download": "", "linked": "venv"} {
		d.expectLaunch(server, findKeys+write, want)
	}
	d.startingIn(d.home+"/src/all/one/data").expectLaunch("below", "touch new && ls"+write, "a\nnew")
}

func TestAPrivateServerKeepsItsProject(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "project/.mcp.json", `{"mcpServers": {"s": {"command": "sh", "args": ["@/project/main.sh", "SCRIPT"]}}}`,
		map[string]string{"project/main.sh": `eval "$1"`, "project/package.json": ""})
	if out := d.adopt(0, "--write --private"); strings.Contains(out, "works in") {
		t.Error(out)
	}
	d.expectLaunch("s", "touch new && pwd", "@/project")

	cmd := exec.Command(bin+"/hermex", "run", "-m", d.stored("manifest.toml"), "-p", "s", "--sh", "echo {} | tee mise.toml")
	var log strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = d.home+"/project", []string{"PATH=" + testkit.Path, "HOME=" + d.home}, &log
	if out, err := cmd.Output(); err != nil || string(out) != "{}\n" || !strings.Contains(log.String(), "watched paths have changed") {
		t.Errorf("%v: the protocol has %q, and the log %q", err, out, log.String())
	}
}

func TestAPrivateServersDirFollowsItsEntry(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", `{"mcpServers": {"s": {"command": "sh", "args": ["-c", "SCRIPT"], "cwd": "${userHome}"}}}`, nil)
	d.adopt(0, "--write --private", "works in", "cannot work in the home or above it")
	if err := os.RemoveAll(d.home + "/.local/state"); err != nil {
		t.Fatal(err)
	}
	d.adopt(0, "--write", "Done.")
	d.startingIn(d.home).expectLaunch("s", `touch new && basename "$PWD"`, "s")
	d.edit("${userHome}", ".")
	d.adopt(0, "--write", "updated")
	d.expectLaunch("s", "pwd", "@/project")
}

func TestWhatGetsNoPrivateHome(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", `{"mcpServers": {
		"wide": {"command": "sh", "args": ["-c", "SCRIPT", "${userHome}"]},
		"narrow": {"command": "sh", "args": ["-c", "SCRIPT", "@/project"]},
		"box": {"command": "docker", "args": ["run", "image"]},
		"exec": {"command": "hermex-mcp", "args": ["-p", "private"]}
	}}`, map[string]string{"odd": "odd-canary"})
	d.adopt(125, "--private --unsealed", "does not go with")
	d.adopt(125, "--private --undo", "does not go with")
	out := d.adopt(0, "--write --private", "it gets no private home, since its entry names the whole")
	if strings.Count(out, "  home  ") != 1 || strings.Contains(out, "unless its profile") {
		t.Error(out)
	}
	d.expectLaunch("narrow", "echo login-canary | tee ~/login >here", "")
	d.expectLaunch("wide", findKeys, "odd")

	d.edit(d.home+`/project"`, `~"`)
	d.adopt(0, "--write", "in whose place it has a private one")
	d.expectLaunch("narrow", findKeys, "login")

	d.editManifest("[profiles.box]", "[profiles.private]\n[profiles.box]")
	d.adopt(125, "--private", "takes the place of the built-in one")
}

func TestTwoRealServersWorkInPrivateHomes(t *testing.T) {
	t.Parallel()
	config := strings.ReplaceAll(`{"mcpServers": {
		"everything": {"command": "npx", "args": ["--offline", "--no-update-notifier", "--prefix", "NPM", "mcp-server-everything"], "env": {"EVERYTHING_TOKEN": "everything-canary", "MODE": "plain"}},
		"filesystem": {"command": "NPM/node_modules/.bin/mcp-server-filesystem", "args": ["@/docs", "@/client"]}
	}}`, "NPM", needPackages(t))
	d := newDesk(t, "client/mcp.json", config, map[string]string{"docs/copy": "everything-canary"})
	d.adopt(0, "--write --private")
	got := d.client("servers", d.home+"/docs/copy", d.config)
	if got != "The sum of 2 and 3 is 5. [redacted:EVERYTHING_TOKEN] plain undefined\nwritten\nopen\nclosed\n" {
		t.Error(got)
	}
}
