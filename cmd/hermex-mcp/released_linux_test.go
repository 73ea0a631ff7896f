package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

// These tests hold a promise of docs/contributing/compatibility.md. When one fails, the code is what must change.

// releasedConfig gives adopt a reason for each field of its ledger.
const releasedConfig = `{
  // Keep this comment.
  "mcpServers": {
    "forge": {
      "command": "sh",
      "args": ["-c", "SCRIPT", "sh", "@/docs", "${userHome}/music"],
      "env": {"FORGE_TOKEN": "forge-canary", "FORGE_HOST": "git.example", "TYPED_API_KEY": "${input:key}", "NOTES": "@/notes"},
    },
    "bare": {"command": "true"},
  },
}
`

// An upgrade is a desk whose configuration a release has adopted, after today's programs have taken the release's place.
type upgrade struct {
	*desk
	folder   string            // of the programs
	original map[string]string // the files before the release adopted them
}

func newUpgrade(t *testing.T, r testkit.Release) upgrade {
	u := upgrade{desk: newDesk(t, "client/mcp.json", releasedConfig, map[string]string{
		"docs/a": "", "music/a": "", "notes/a": "", "other/mcp.json": `{"servers": {"s": {"command": "sh", "args": ["-c", "SCRIPT"]}}}`,
	})}
	u.original = u.files()
	var err error
	if u.folder, err = os.MkdirTemp(bin, "installed"); err != nil { //nolint:usetesting // hard links need the file system of bin
		t.Fatal(err)
	}
	u.install(r.Build(t, bin, "hermex"), r.Build(t, bin, "hermex-mcp"))
	u.adopt("--write")
	u.install(bin+"/hermex", bin+"/hermex-mcp")
	return u
}

// install makes hard links, since adopt would follow a symbolic one to find the hermex beside it.
func (u upgrade) install(programs ...string) {
	for _, program := range programs {
		file := filepath.Join(u.folder, filepath.Base(program))
		if err := errors.Join(os.RemoveAll(file), os.Link(program, file)); err != nil {
			u.t.Fatal(err)
		}
	}
}

func (u upgrade) adopt(flags string, want ...string) {
	u.t.Helper()
	out, status := u.run(nil, slices.Concat([]string{u.folder + "/hermex-mcp", "adopt"}, strings.Fields(flags), []string{u.config})...)
	if missing := slices.DeleteFunc(want, func(text string) bool { return strings.Contains(out, text) }); status != 0 || len(missing) > 0 {
		u.t.Fatalf("adopt %s: status %d, and %q is missing from:\n%s", flags, status, missing, out)
	}
}

// expectServer compares the whole environment, in a form that redaction leaves alone, and the folders that it may write.
func (u upgrade) expectServer(folders string) {
	u.t.Helper()
	const script = `tr '\0' '\n' </proc/$$/environ | sed 's/^\(HERMEX_[A-Z_]*\|PATH\)=.*/\1/; s/=.*\/hermex\/mcp\/mcp-[0-9a-f]*/=CACHE/; s/canary/bird/' | LC_ALL=C sort
		grep -rls canary ~; echo $FORGE_TOKEN; for f in docs music notes project client .; do test -w ~/$f && echo $f; done | xargs`
	env := strings.Fields(strings.ReplaceAll(`CARGO_HOME=#cargo FORGE_HOST=git.example FORGE_TOKEN=forge-bird GOCACHE=#xdg/go-build
		GOMODCACHE=#go/pkg/mod GOPATH=#go HERMEX_AGENT_WORKSPACE HERMEX_CONFIG HERMEX_EXE HERMEX_EXEC_TIME HERMEX_HOME HERMEX_SERVICE_NAME
		HOME=`+u.home+` NOTES=@/notes PATH PNPM_HOME=#pnpm TYPED_API_KEY=typed-bird XDG_CACHE_HOME=#xdg YARN_GLOBAL_FOLDER=#yarn
		npm_config_cache=#npm`, "#", "CACHE/forge/hermex/sealed/"))
	u.expectLaunch("forge", script, strings.Join(append(env, "[redacted:FORGE_TOKEN]", folders), "\n"))
}

func TestReleasedAdoptions(t *testing.T) {
	t.Parallel()
	testkit.EachRelease(t, 1, func(t *testing.T, r testkit.Release) {
		t.Run("start and undo", func(t *testing.T) {
			u := newUpgrade(t, r)
			u.expectServer("docs music notes project")
			u.adopt("--undo")
			u.expectFiles(u.original)
		})
		t.Run("a renamed folder", func(t *testing.T) {
			u := newUpgrade(t, r)
			u.rename("/client", "/renamed")
			u.adopt("--undo")
			u.rename("/renamed", "/client")
			u.expectFiles(u.original)
		})
		t.Run("keep edits", func(t *testing.T) {
			u := newUpgrade(t, r)
			u.edit("Keep this", "Keep that")
			u.adopt("--undo --keep-edits")
			// Only the ledger knows that this entry had no args and no env.
			if !strings.Contains(u.text(), `"bare": {"command": "true"},`) || !strings.Contains(u.text(), "Keep that") || strings.Contains(u.text(), "hermex") {
				t.Error(u.text())
			}
			u.expectLaunch("forge", "echo $FORGE_TOKEN", "forge-canary")
		})
		t.Run("adopt again", func(t *testing.T) {
			u := newUpgrade(t, r)
			adopted := u.files()
			u.adopt("--write", "forge: profile forge, unchanged", "bare: profile bare, unchanged")
			u.expectFiles(adopted)

			// Only the ledger knows that these paths are adopt's to take away.
			u.edit(`, "`+u.home+`/docs", "${userHome}/music"]`, "]")
			u.adopt("--write", "forge: profile forge, updated")
			u.expectServer("notes project")
			u.edit(u.home+"/notes", "none")
			u.adopt("", "what NOTES named")
		})
		t.Run("a record on top", func(t *testing.T) {
			u := newUpgrade(t, r)
			adopted := u.text()
			u.edit(`"FORGE_HOST"`, `"NEW_TOKEN": "new-canary", "FORGE_HOST"`)
			u.adopt("--write", "NEW_TOKEN")
			u.adopt("--undo")
			plant(t, "/", map[string]string{u.config: adopted})
			u.adopt("--undo")
			u.expectFiles(u.original)
		})
		t.Run("a neighbour", func(t *testing.T) {
			u := newUpgrade(t, r)
			const read = "grep -c FORGE_HOST ~/client/mcp.json 2>/dev/null | grep -c 1"
			u.config = u.home + "/other/mcp.json"
			u.expectLaunch("s", read, "1")
			u.adopt("--write", "the servers of @/client/mcp.json")
			u.expectLaunch("s", read, "0")
		})
	})
}
