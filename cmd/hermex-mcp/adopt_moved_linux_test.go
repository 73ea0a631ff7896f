package main

import (
	"os"
	"strings"
	"testing"
)

const projectConfig = `{"mcpServers": {"s": {"command": "sh", "args": ["-c", "SCRIPT"], "env": {"A_TOKEN": "a-canary"}}}}`

// rename gives the configuration's folder another name.
func (d *desk) rename(from, to string) {
	d.t.Helper()
	if err := os.Rename(d.home+from, d.home+to); err != nil {
		d.t.Fatal(err)
	}
	d.config = strings.Replace(d.config, d.home+from, d.home+to, 1)
}

func TestUndoFollowsARenamedFolder(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]func(*desk){
		"nothing at the old path":    func(*desk) {},
		"a link at the old path":     func(d *desk) { _ = os.Symlink("new", d.home+"/old") },
		"a stranger at the old path": func(d *desk) { plant(t, d.home, map[string]string{"old/.mcp.json": "{}"}) },
	} {
		for _, flags := range []string{"--undo", "--undo --keep-edits"} {
			d := newDesk(t, "old/.mcp.json", projectConfig, nil)
			d.adopt(0, "--write")
			old := *d
			d.rename("/old", "/new")
			old.adopt(125, flags, "if it has moved", "its keys are in @/.config/hermex/mcp/mcp-")
			after(d)
			before := old.text()
			d.adopt(0, flags)
			if d.text() != projectConfig || old.text() != before && old.text() != projectConfig {
				t.Errorf("%s, %s: %s, and at the old path %s", name, flags, d.text(), old.text())
			}
			for path, file := range d.files() {
				if strings.Contains(path, "/hermex/") && strings.Contains(file, "canary") {
					t.Errorf("%s, %s: %s is left", name, flags, path)
				}
			}
		}
	}
}

func TestAdoptFollowsARenamedFolder(t *testing.T) {
	t.Parallel()
	const read = "grep -c SCRIPT ~/new/.mcp.json 2>/dev/null | grep -c 1"
	d := newDesk(t, "old/.mcp.json", projectConfig, nil)
	d.adopt(0, "--write")
	d.rename("/old", "/new")
	d.expectLaunch("s", read, "1")
	d.adopt(0, "--write", "s: profile s, updated")
	d.expectLaunch("s", read, "0")
	d.adopt(0, "--undo", "An earlier one")
	d.adopt(0, "--undo")
	if d.text() != projectConfig {
		t.Error(d.text())
	}
}

func TestUndoOfACopyLeavesTheOriginalItsKeys(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "old/.mcp.json", projectConfig, nil)
	d.adopt(0, "--write")
	duplicate := *d
	duplicate.config = d.home + "/copy/.mcp.json"
	plant(t, "/", map[string]string{duplicate.config: d.text()})
	duplicate.adopt(125, "--undo --keep-edits", "adopted under another path, and its keys are in @/.config/hermex/mcp/mcp-")

	duplicate.edit(`{"s":`, `{"more": {"command": "true"}, "s":`)
	duplicate.adopt(0, "--write")
	duplicate.adopt(0, "--undo", "still behind hermex. Their keys are in @/.config/hermex/mcp/mcp-")
	d.expectLaunch("s", "echo ${A_TOKEN%-*}", "a")
}
