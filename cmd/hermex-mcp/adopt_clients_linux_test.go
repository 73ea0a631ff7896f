package main

import (
	"os"
	"strings"
	"testing"
)

func TestAdoptLeavesEachClientsReferencesAndRemoteServers(t *testing.T) {
	t.Parallel()
	const gemini, copilot, cursor, code = ".gemini/settings.json", ".copilot/mcp-config.json", ".cursor/mcp.json", ".config/Code/User/settings.json"
	const remote = `"a": {"httpUrl": "https://a.example/"}, "b": {"serverUrl": "https://b.example/"}, "c": {"tcp": "c.example:1"}, `
	for _, c := range []struct{ config, value, want string }{
		{gemini, `$MY_TOKEN`, "filled in A_KEY\nA server"},
		{gemini, `postgres://app:$DB_PASSWORD@db/x`, "filled in A_KEY\nA server"},
		{gemini, `$my_token`, "filled in A_KEY\n"},
		{gemini, `canary$word`, "warning: A_KEY stays in the configuration"},
		{gemini, `canary\\$1`, "warning: A_KEY stays in the configuration"},
		{gemini, `canary$`, "moves     A_KEY"},
		{copilot, `prefix_$TOKEN`, "filled in A_KEY\n"},
		{cursor, `Bearer $MY_TOKEN`, "filled in A_KEY\nA server"},
		{cursor, `%MY_TOKEN%`, "filled in A_KEY\nA server"},
		{cursor, `${{ secrets.MY_TOKEN }}`, "filled in A_KEY\nA server"},
		{cursor, `canary$WORD`, "moves     A_KEY"},
		{cursor, `postgres://app:%C3%A9canary@db/x`, "moves     A_KEY"},
		{code, `$canary`, "moves     A_KEY"},
	} {
		setting := `"A_KEY": "` + c.value + `"`
		d := newDesk(t, c.config, `{"mcpServers": {`+remote+`"s": {"command": "true", "env": {`+setting+`}}}}`, nil)
		d.adopt(0, "--write", c.want, "a: left alone", "b: left alone", "c: left alone")
		if text := d.text(); !strings.Contains(text, remote) || strings.Contains(text, setting) == strings.HasPrefix(c.want, "moves") {
			t.Errorf("%s in %s: %s", c.value, c.config, text)
		}
	}
}

func TestAPathWithABareReferenceStaysWritable(t *testing.T) {
	t.Parallel()
	const config = `{"mcpServers": {"s": {"command": "sh", "args": ["-c", "SCRIPT", "$HOME/docs", "$NOTES_DIR"], "env": {"A_KEY": "$MY_TOKEN", "B": "$DATA_DIR"}}}}`
	const script = `echo ${A_KEY%-*}; for f in docs notes other; do test -w ~/$f && echo $f; done | xargs`
	files := map[string]string{"docs/a": "", "notes/a": "", "other/a": ""}
	d := newDesk(t, ".gemini/settings.json", config, files)
	d.adopt(0, "--write")
	// This is the client's part.
	fill := strings.NewReplacer("$HOME", d.home, "$NOTES_DIR", d.home+"/notes", "${NOTES_DIR}", d.home+"/notes", "${DATA_DIR}", d.home+"/docs", "$MY_TOKEN", "my-canary")
	d.edit(d.text(), fill.Replace(d.text()))
	d.expectLaunch("s", script, "my\ndocs notes")

	// hermex would refuse a path that the client leaves as it is.
	d = newDesk(t, "claude_desktop_config.json", config, files)
	d.adopt(0, "--write")
	d.expectLaunch("s", "echo $B", "$DATA_DIR")
}

// uvx makes and locks the folder of its tools at each start.
func TestAnAdoptedUvxHasAFolderForItsTools(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "mcp.json", `{"mcpServers": {"s": {"command": "@/bin/uvx"}}}`, map[string]string{
		"bin/uvx": "#!/bin/sh\ncd && mkdir -p ${UV_TOOL_DIR:=.local/share/uv/tools} && touch $UV_TOOL_DIR/.lock && echo $UV_TOOL_DIR",
	})
	if err := os.Chmod(d.home+"/bin/uvx", 0o755); err != nil {
		t.Fatal(err)
	}
	d.adopt(0, "--write")
	if got := d.launch("s", ""); !strings.HasPrefix(got, "@/.cache/hermex/mcp/") || !strings.HasSuffix(got, "/s/hermex/sealed/uv/tools") {
		t.Error(got)
	}
}
