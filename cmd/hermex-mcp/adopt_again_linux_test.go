package main

import (
	"os"
	"strings"
	"testing"
)

func (d *desk) expectLaunch(server, script, want string) {
	d.t.Helper()
	if got := d.launch(server, script); got != want {
		d.t.Errorf("%s says %q, want %q", server, got, want)
	}
}

func (d *desk) editManifest(old, replacement string) {
	d.t.Helper()
	manifest := *d
	manifest.config = d.stored("manifest.toml")
	manifest.edit(old, strings.ReplaceAll(replacement, "@/", d.home+"/"))
}

func TestServersCannotReadAnotherConfigurationsKeys(t *testing.T) {
	t.Parallel()
	const (
		config = `{"servers": {"s": {"command": "sh", "args": ["-c", "SCRIPT"], "envFile": "${workspaceFolder}/vs.env", "env": {"A_KEY": "${A_KEY:-NAME-canary}"}}}}`
		search = `grep -rhoas '[a-z]*-canary' ~ | sort -u | cut -d- -f1 | xargs`
	)
	first := newDesk(t, "a/.vscode/mcp.json", strings.ReplaceAll(config, "NAME", "a"), map[string]string{
		"a/vs.env": "K=afile-canary", "b/vs.env": "K=bfile-canary", "b/.vscode/mcp.json": strings.ReplaceAll(config, "NAME", "b"),
	})
	second := *first
	second.config = first.home + "/b/.vscode/mcp.json"
	first.adopt(0, "--write")
	second.expectLaunch("s", search, "a afile b bfile")
	second.adopt(0, "--write", "the servers of @/a/.vscode/mcp.json can read this configuration")
	second.expectLaunch("s", search, "")
	first.expectLaunch("s", search, "b bfile")
	out := first.adopt(0, "--write", "s: profile s, updated")
	first.expectLaunch("s", search, "")
	if out += second.adopt(0, "--write", "nothing to change"); strings.Contains(out, "the servers of") {
		t.Error(out)
	}
	first.edit(`"A_KEY":`, `"SHARED": "`+first.home+`/b/vs.env", "A_KEY":`)
	first.adopt(0, "", "its profile hides what SHARED names")
}

func TestARepeatedAdoptSaysWhatChanges(t *testing.T) {
	t.Parallel()
	const write = `for f in docs data open music; do touch ~/$f/new 2>/dev/null && echo $f; done | xargs`
	d := twoServersDesk(t)
	d.adopt(0, "--write")
	d.editManifest("[profiles.chat]\n", "[profiles.chat]\nwritable = [\"@/docs\"]\n")
	d.expectLaunch("forge", write, "docs data open music")
	d.edit(`"`+d.home+`/docs", `, "")
	d.edit(`"${workspaceFolder}", "${userHome}`, `"${userHome}`)
	d.adopt(0, "--write", "forge: profile forge, updated", "loses     @/docs, ${workspaceFolder}\n", "chat: profile chat, unchanged\n  may write @/docs\n")
	d.expectLaunch("forge", write, "data music")
	d.expectLaunch("chat", write, "docs")
	d.adopt(0, "--write", "nothing to change")

	d.edit(`{ "XDG`, `{ "CHAT_TOKEN": "new-canary", "XDG`)
	d.adopt(0, "--write", "chat, updated\n  replaces  the stored key of CHAT_TOKEN\n")
	if out := d.adopt(0, "--skip chat"); strings.Contains(out, "has gone") {
		t.Error(out)
	}
	_, chat, _ := strings.Cut(d.text(), `"chat": `)
	chat, _, _ = strings.Cut(chat, "\n")
	d.edit(`"chat": `+chat, "")
	before := d.files()
	d.adopt(0, "--write", "the server chat has gone", "delete its profile in @/.config/", "/keys/chat\n")
	d.expectFiles(before)

	plant(t, "/", map[string]string{d.stored("ledger.json"): "canary"})
	d.adopt(125, "--write", "cannot understand")
}

func TestAServerCanSaveByRenaming(t *testing.T) {
	t.Parallel()
	server := func(file string) string {
		return `{"command": "sh", "args": ["-c", "SCRIPT"], "env": {"FILE": "@/` + file + `"}}`
	}
	d := newDesk(t, "mcp.json", `{"mcpServers": {"own": `+server("mem/m.jsonl")+`, "home": `+server("m.jsonl")+`, "mixed": `+server("src/m.jsonl")+
		`, "shared": `+server(".config/m.db")+`, "beside": {"command": "sh", "args": ["@/tool/main.sh", "SCRIPT"], "env": {"FILE": "tool/m.jsonl"}}}}`,
		map[string]string{"mem/m.jsonl": "", "m.jsonl": "", "src/m.jsonl": "", "src/Makefile": "", ".config/m.db": "", "tool/main.sh": `eval "$1"`})
	const save, warning = `cd; { touch $FILE.tmp && mv $FILE.tmp $FILE; } 2>/dev/null && echo saved`, "\n  warning: it cannot replace the file that FILE names"
	servers := strings.Fields("own home mixed shared beside")
	for _, name := range servers {
		d.expectLaunch(name, save, "saved")
	}
	out := d.adopt(0, "--write", "it cannot write beside its code, in @/tool;", "may write the folder of what FILE names")
	if strings.Count(out, warning) != 3 {
		t.Error(out)
	}
	for _, name := range servers {
		d.expectLaunch(name, save, map[string]string{"own": "saved"}[name])
	}

	// The advice works, and a folder that was given stays when the server has put more in it.
	plant(t, d.home, map[string]string{"new/m.jsonl": "", "mem/index/a": ""})
	d.edit(d.home+"/m.jsonl", d.home+"/new/m.jsonl")
	d.editManifest("[profiles.beside]\n", "[profiles.beside]\nwritable = [\"@/tool\"]\n")
	if out := d.adopt(0, "--write", "loses     what FILE named"); strings.Count(out, warning) != 2 || strings.Contains(out, "m.jsonl") || strings.Contains(out, "beside its code") {
		t.Error(out)
	}
	for _, name := range []string{"own", "home", "beside"} {
		d.expectLaunch(name, save, "saved")
	}
}

func TestAdoptWarnsOfAKeyInAComment(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", `{"mcpServers": {
		// "W_TOKEN": "old-canary",
		// The token: see the vault, at https://vault.example/
		// "A_TOKEN": "${input:key}", "PORT": "80"
		"s": {"command": "x", "env": {"A_TOKEN": "canary",},}, /* API_KEY=canary
		postgres://app:canary@db/x */
		// "--api-key", "canary"
	}}`, nil)
	d.adopt(0, "", "a comment seems to hold a key, at line 2 and 5 and 6 and 7 of")
}

func TestAFilledInKeyIsRedactedByItsName(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", `{"servers": {
		"plain": {"command": "sh", "args": ["-c", "SCRIPT"], "env": {"K": "${input:key}"}},
		"named": {"command": "sh", "args": ["-c", "SCRIPT"], "env": {"A_KEY": "${input:key}"}}
	}}`, nil)
	d.adopt(0, "--write")
	d.expectLaunch("plain", "echo $K", "typed-canary")
	d.expectLaunch("named", "echo $A_KEY", "[redacted:A_KEY]")
}

func TestUndoLeavesNothingUnsaid(t *testing.T) {
	t.Parallel()
	const config = `{"mcpServers": {"bare": {"command": "true"}, "empty": {"command": "true", "args": [], "env": {}}, "s": {"command": "sh", "args": ["-c", "SCRIPT"]}}}`
	for _, flags := range []string{"--undo", "--undo --keep-edits"} {
		d := newDesk(t, "mcp.json", config, nil)
		d.adopt(0, "--write")
		d.expectLaunch("s", `mkdir -p $npm_config_cache && echo data >$npm_config_cache/memory.jsonl`, "")
		d.adopt(0, flags, "no longer look in @/.cache/hermex/mcp/", "/s. Data that")
		if d.text() != config {
			t.Errorf("%s: %s", flags, d.text())
		}
	}
}

func TestADirEndsTheWarningOfAStartInTheRoot(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "claude_desktop_config.json", `{"mcpServers": {"s": {"command": "true"}}}`, nil)
	d.adopt(0, "--write", `dir = "FOLDER"`)
	log := func() string {
		out, _ := d.run(nil, "sh", "-c", `cd / && exec "$@"`, "sh", bin+"/hermex", "run", "-m", d.stored("manifest.toml"), "-p", "s", "pwd")
		return out
	}
	if out := log(); !strings.Contains(out, "lies above the home") {
		t.Error(out)
	}
	if err := os.Mkdir(d.home+"/work", 0o755); err != nil {
		t.Fatal(err)
	}
	d.editManifest("[profiles.s]\n", "[profiles.s]\ndir = \"@/work\"\n")
	if out := log(); out != "@/work\n" {
		t.Error(out)
	}
}
